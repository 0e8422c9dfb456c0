//! Functions and sourced files: what `return` leaves.

use std::rc::Rc;

use brush_parser::ast;

use super::variables::ScopeKind;
use super::{Flow, Jump, Shell, Source, Trap};

pub struct Function {
    body: ast::FunctionBody,
    source: Source,
    /// The name by which its file was read.
    file: Rc<str>,
}

/// One entry of `FUNCNAME`, `BASH_SOURCE` and `BASH_LINENO`.
#[derive(Clone)]
pub(super) struct Frame {
    pub name: Rc<str>,
    pub file: Rc<str>,
    pub called_on: usize,
}

/// The variable through which bash exports a function.
pub fn function_variable(name: &str) -> String {
    format!("BASH_FUNC_{name}%%")
}

impl Shell {
    pub(super) fn define(&mut self, definition: &ast::FunctionDefinition) {
        let file = self.frames.last().map_or(&self.name, |frame| &frame.file);
        let function = Function {
            body: definition.body.clone(),
            source: self.source.clone(),
            file: file.clone(),
        };
        let name = definition.fname.value.clone();
        Rc::make_mut(&mut self.functions).insert(name, Rc::new(function));
    }

    pub fn may_return(&self) -> bool {
        !self.frames.is_empty()
    }

    fn enter_frame(&mut self, name: &str, file: Rc<str>) {
        self.frames.push(Frame {
            name: name.into(),
            file,
            called_on: self.source.place.line,
        });
    }

    fn leave_frame(&mut self, flow: Flow) -> Flow {
        self.frames.pop();
        match flow {
            Err(Jump::Return(status)) => Ok(status),
            flow => flow,
        }
    }

    pub(super) async fn call(&mut self, function: &Function, argv: &[String]) -> Flow {
        self.enter_frame(&argv[0], function.file.clone());
        let args = std::mem::replace(&mut self.args, argv[1..].into());
        let source = std::mem::replace(&mut self.source, function.source.clone());
        let loops = std::mem::take(&mut self.loops);
        let on_error = if self.options.errtrace {
            None
        } else {
            self.traps.remove(&Trap::Error)
        };
        self.vars.enter(ScopeKind::Function);
        let ast::FunctionBody(body, redirects) = &function.body;
        let flow = self.run_redirected(body, redirects).await;
        self.vars.leave();
        if let Some(text) = on_error {
            self.traps.entry(Trap::Error).or_insert(text);
        }
        self.args = args;
        self.source = source;
        self.loops = loops;
        self.leave_frame(flow)
    }

    /// Runs the text of the file at `path` as `source` does.
    pub async fn run_sourced(&mut self, path: &str, text: &str) -> Flow {
        self.enter_frame("source", path.into());
        let flow = self.run_text(text, Source::file(self, path)).await;
        self.leave_frame(flow)
    }
}
