//! The options of `scancel`.

use super::super::options::options;
use crate::release::since;

options! {
    "scancel";
    Account => short('A', "account").takes("NAME").does("only jobs of this account")
        .or_variable("SCANCEL_ACCOUNT"),
    AdminComment => long("admin-comment").takes("TEXT").not_emulated(),
    Batch => short('b', "batch").does("signal the batch script alone"),
    Clusters => short('M', "clusters|cluster").takes("LIST").does("this cluster's name, or `all`"),
    Cron => short('c', "cron").does("accepted: there are no cron jobs"),
    Ctld => long("ctld").does("accepted"),
    Full => short('f', "full").does("signal the batch script and its children too"),
    Hurry => short('H', "hurry").does("accepted: there are no burst buffers"),
    Interactive => short('i', "interactive").not_emulated(),
    Me => long("me").does("only your jobs").under(since!("22.05.0", "scancel --me")),
    Name => short('n', "name|jobname").takes("NAME").does("only jobs of this name")
        .or_variable("SCANCEL_NAME"),
    NodeList => short('w', "nodelist").takes("LIST").does("only jobs on these nodes"),
    Partition => short('p', "partition").takes("NAME").does("only jobs of this partition")
        .or_variable("SCANCEL_PARTITION"),
    Qos => short('q', "qos").takes("NAME").does("only jobs of this QOS").or_variable("SCANCEL_QOS"),
    Quiet => short('Q', "quiet").does("say nothing of jobs that have ended"),
    Reservation => short('R', "reservation").takes("NAME").does("only jobs of this reservation"),
    Sibling => long("sibling").takes("CLUSTER").not_emulated(),
    Signal => short('s', "signal").takes("NAME").does("send a signal instead of cancelling"),
    State => short('t', "state").takes("STATE")
        .does("only jobs that are PENDING, RUNNING or SUSPENDED").or_variable("SCANCEL_STATE"),
    User => short('u', "user").takes("NAME").does("only jobs of this user")
        .or_variable("SCANCEL_USER"),
    Verbose => short('v', "verbose").does("say what is done").or_variable("SCANCEL_VERBOSE"),
    Wckey => long("wckey").takes("KEY").does("only jobs with this key")
        .or_variable("SCANCEL_WCKEY"),
}
