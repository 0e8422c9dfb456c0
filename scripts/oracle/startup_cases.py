"""Gathers, from Slurm's history, a case for every key, plugin and listed word that any release knows.

A case is lines of slurm.conf, joined by " ; ". A line for another file starts with that file's name and a colon.
"""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

OLDEST = (17, 11)
NONSENSE = "nonsense"

# Where the keys are declared, and what goes before a key of each table.
KEY_FILES = (
    "src/common/read_config.c",
    "src/common/xcgroup_read_config.c",
    "src/common/cgroup.c",
    "src/interfaces/cgroup.c",
    "src/common/gres.c",
    "src/interfaces/gres.c",
)
LINES = {
    "slurm_conf_options": "",
    "_nodename_options": "NodeName=x1 ",
    "_partition_options": "PartitionName=x Nodes=n1 ",
    "_downnodes_options": "DownNodes=n1 ",
    "_nodeset_options": "NodeSet=x ",
    "options": "cgroup.conf: ",
    "_gres_options": "GresTypes=gpu ; gres.conf: Name=gpu ",
}

# The keys that name plugins, and the folder of those in the source.
PLUGINS = {
    "AccountingStorageType": "accounting_storage",
    "AcctGatherEnergyType": "acct_gather_energy",
    "AcctGatherFilesystemType": "acct_gather_filesystem",
    "AcctGatherInfinibandType": "acct_gather_interconnect",
    "AcctGatherInterconnectType": "acct_gather_interconnect",
    "AcctGatherProfileType": "acct_gather_profile",
    "AuthAltTypes": "auth",
    "AuthType": "auth",
    "BurstBufferType": "burst_buffer",
    "CertgenType": "certgen",
    "CertmgrType": "certmgr",
    "CheckpointType": "checkpoint",
    "CliFilterPlugins": "cli_filter",
    "CoreSpecPlugin": "core_spec",
    "CredType": "cred",
    "CryptoType": "crypto",
    "ExtSensorsType": "ext_sensors",
    "HashPlugin": "hash",
    "HttpParserType": "http_parser",
    "JobAcctGatherType": "jobacct_gather",
    "JobCompType": "jobcomp",
    "JobContainerType": "job_container",
    "JobSubmitPlugins": "job_submit",
    "LaunchType": "launch",
    "MCSPlugin": "mcs",
    "MetricsType": "metrics",
    "MpiDefault": "mpi",
    "NamespaceType": "namespace",
    "NodeFeaturesPlugins": "node_features",
    "PowerPlugin": "power",
    "PreemptType": "preempt",
    "PrEpPlugins": "prep",
    "PrioritySiteFactorPlugin": "site_factor",
    "PriorityType": "priority",
    "ProctrackType": "proctrack",
    "RoutePlugin": "route",
    "SchedulerType": "sched",
    "SelectType": "select",
    "SlurmctldPlugstack": "slurmctld",
    "SwitchType": "switch",
    "TaskPlugin": "task",
    "TLSType": "tls",
    "TopologyPlugin": "topology",
    "UrlParserType": "url_parser",
}
# Sites write these without the folder's name.
BARE_PLUGINS = {"CliFilterPlugins", "JobSubmitPlugins", "MpiDefault", "SlurmctldPlugstack"}

# These start only with their own hardware, library, keys or files.
NEED_THEIR_SITE = {
    "acct_gather_energy/gpu",
    "acct_gather_energy/rsmi",
    "acct_gather_profile/influxdb",
    "auth/jwt",
    "auth/slurm",
    "burst_buffer/lua",
    "certmgr/script",
    "jobcomp/elasticsearch",
    "jobcomp/lua",
    "node_features/helpers",
    "node_features/knl_cray",
    "slurmctld/nonstop",
    "switch/hpe_slingshot",
    "tls/s2n",
    "topology/3d_torus",
    "topology/block",
    "topology/hypercube",
    "topology/ring",
    "topology/torus3d",
}

# Lists whose words do not depend on each other. The recorder tries many of those in one start.
INDEPENDENT = re.compile(
    r"(?!SelectType|Communication)\w+(Parameters|Params)|DebugFlags|PriorityFlags|AccountingStoreFlags|PrivateData|TopologyParam"
    r"|PropagateResourceLimits|CpuFreqGovernors|AuthInfo|ReconfigFlags"
)
# Other keys whose values the manual lists.
ENUMERATED = re.compile(
    r"SelectTypeParameters|TaskPluginParam|PrologFlags|PreemptMode|EnforcePartLimits|AccountingStorageEnforce"
    r"|HealthCheckNodeState|PriorityUsageResetPeriod|CpuFreqDef|SlurmctldDebug|FastSchedule|CommunicationParameters"
)
# The manual leaves some words out. These functions read them.
READERS = {
    "debug_str2flags": "DebugFlags",
    "prolog_str2flags": "PrologFlags",
    "reconfig_str2flags": "ReconfigFlags",
    "_parse_select_type_param": "SelectTypeParameters",
    "_validate_accounting_storage_enforce": "AccountingStorageEnforce",
    "preempt_mode_num": "PreemptMode",
    "parse_part_enforce_type": "EnforcePartLimits",
}
READER_FILES = ("src/common/read_config.c", "src/common/slurm_protocol_defs.c")

# A value that the key takes, where neither a 1, a NO nor any text will do.
SAMPLES = {
    "AccountingStorageExternalHost": "ctl",
    "AccountingStorageTRES": "cpu",
    "AutoDetect": "off",
    "BcastExclude": "/lib",
    "Cores": "0",
    "CpuBind": "core",
    "CPUSpecList": "0",
    "DefaultTime": "10",
    "EpilogSlurmctld": "/bin/true",
    "Exclusive": "NODE",
    "JobAcctGatherFrequency": "30",
    "LogTimeFormat": "iso8601",
    "MaxDBDMsgs": "20000",
    "MaxJobId": "1000000",
    "MaxNodeCount": "10 ; SelectType=select/cons_tres",
    "MaxTime": "10",
    "MCSParameters": "ondemand ; MCSPlugin=mcs/user",
    "Nodes": "n2",
    "OverSubscribe": "YES",
    "OverTimeLimit": "10",
    "Port": "7000",
    "PreemptExemptTime": "10",
    "PreemptMode": "OFF",
    "PriorityCalcPeriod": "10",
    "PriorityDecayHalfLife": "7-0",
    "PriorityMaxAge": "7-0",
    "PriorityWeightTRES": "cpu=1",
    "PrologSlurmctld": "/bin/true",
    "PropagateResourceLimitsExcept": "MEMLOCK",
    "RequeueExit": "3",
    "RequeueExitHold": "3",
    "SelectTypeParameters": "CR_Core ; SelectType=select/cons_tres",
    "Shared": "YES",
    "SlurmctldSyslogDebug": "info",
    "SlurmdDebug": "info",
    "SlurmdSyslogDebug": "info",
    "SlurmSchedLogLevel": "0",
    "SrunPortRange": "60001-63000",
    "State": "DOWN",
    "SuspendExcNodes": "n1",
    "SuspendExcParts": "batch",
    "SuspendExcStates": "DOWN",
    "SuspendTime": "INFINITE",
    "TRESBillingWeights": "cpu=1",
    "TRESWeights": "cpu=1",
}
# Keys of which only the site's own machines or database can say whether a value is right.
SITE_VALUES = {
    "AllowQos": "ALL",
    "AuthInfo": "cred_expire=100",
    "BackupAddr": "spare ; BackupController=spare",
    "BackupController": "spare",
    "ClusterName": "oracle",
    "ControlAddr": "127.0.0.1",
    "ControlMachine": "ctl",
    "DenyQos": "normal ; AccountingStorageType=accounting_storage/slurmdbd",
    "PluginDir": "",
    "QOS": "normal ; AccountingStorageType=accounting_storage/slurmdbd",
    "SlurmctldAddr": "127.0.0.1",
    "SlurmctldHost": "ctl",
    "SlurmctldLogFile": "/dev/null",
    "SlurmctldPidFile": "/run/slurmctld.pid",
    "SlurmctldPort": "6817",
    "SlurmdUser": "root",
    "SlurmSchedLogFile": "/dev/null",
    "SlurmUser": "root",
    "StateSaveLocation": "/run",
    "Topology": "",
}
# Keys that start a line, and are tried with the keys of that line.
HEADS = {"NodeName", "PartitionName", "DownNodes", "NodeSet", "Name", "PowerAction"}
# What a setting needs beside it, by the way in which its line starts.
COMPANIONS = {
    r"PreemptType=(?!.*none)": "PreemptMode=CANCEL",
    r"PreemptMode=(CANCEL|REQUEUE|SUSPEND|ON|CHECKPOINT|WITHIN|PRIORITY)": "PreemptType=preempt/qos",
    r"SelectType=(select/)?(cons_|serial)": "SelectTypeParameters=CR_CPU",
    r"SelectTypeParameters=(?!.*;)": "SelectType=select/cons_tres",
    r"JobCompType=.*script": "JobCompLoc=/bin/true",
    r"PriorityWeightTRES=": "PriorityType=priority/multifactor",
    r"MCSPlugin=mcs/group": "MCSParameters=ondemand:root",
    r"(JobContainer|Namespace)Type=": "PrologFlags=Contain",
    r"TaskPluginParam=": "TaskPlugin=task/affinity,task/cgroup",
    r"AccountingStorageEnforce=": "AccountingStorageType=accounting_storage/slurmdbd",
}


class History:
    """A git repository of Slurm, with its tags."""

    def __init__(self, repository: Path) -> None:
        self.repository = repository

    def git(self, *words: str) -> str:
        done = subprocess.run(["git", "-C", self.repository, *words], capture_output=True, check=False)
        return done.stdout.decode(errors="replace")

    def last_tags(self) -> list[str]:
        """The tag of the last patch of each series."""
        last = {}
        for tag in self.git("tag", "--sort=version:refname").split():
            if found := re.fullmatch(r"slurm-(\d+)-(\d+)-\d+-\d", tag):
                last[int(found[1]), int(found[2])] = tag
        return [tag for series, tag in last.items() if series >= OLDEST]

    def text(self, tag: str, *paths: str) -> str:
        return "".join(self.git("show", f"{tag}:{path}") for path in paths)

    def plugins(self, tag: str) -> set[str]:
        files = self.git("ls-tree", "-r", "--name-only", tag, "src/plugins")
        folders = re.findall(r"^src/plugins/(\w+/\w+)/Makefile.am$", files, re.MULTILINE)
        return {folder for folder in folders if "common" not in folder and folder != "select/other"}


def key_cases(source: str) -> Iterator[str]:
    for table, rows in re.findall(r"s_p_options_t (\w+)\[\]\s*=\s*\{(.*?)\{\s*NULL\s*\}", source, re.DOTALL):
        if table not in LINES:
            continue
        for key, kind in re.findall(r'\{\s*"(\w+)"\s*,\s*S_P_(\w+)', rows):
            line = f"{LINES[table]}{key}="
            if key in SITE_VALUES:
                if SITE_VALUES[key]:
                    yield line + SITE_VALUES[key]
            elif key not in HEADS:
                yield line + NONSENSE
                if key in SAMPLES:
                    yield line + SAMPLES[key]
                elif kind not in ("STRING", "ARRAY"):
                    yield line + ("NO" if kind == "BOOLEAN" else "1")


def plugin_named_in(case: str) -> str:
    """The folder and name of the plugin that a case starts with."""
    key, _, value = case.split(" ")[0].partition("=")
    return f"{PLUGINS.get(key)}/{value.split('/')[-1]}"


def plugin_cases(plugins: set[str]) -> Iterator[str]:
    for key, folder in PLUGINS.items():
        names = sorted(plugin.split("/")[1] for plugin in plugins if plugin.startswith(f"{folder}/"))
        usual, unusual = ("", f"{folder}/") if key in BARE_PLUGINS else (f"{folder}/", "")
        for name in [*names, "none", NONSENSE]:
            yield f"{key}={usual}{name}"
        for name in [*names[-1:], "none"]:
            yield f"{key}={unusual}{name}"


def manual_cases(manual: str, keys: set[str]) -> Iterator[str]:
    """The manual has a paragraph for each key, and within that one for each word."""
    key = ""
    for heading in re.findall(r"^\.TP.*\n(.*)", manual.split(".TP\n\\fBNodeName")[0], re.MULTILINE):
        word = re.match(r"\w+=?", re.sub(r"\\f[BRIP]|^\.B |\\", "", heading).strip())
        is_listed = INDEPENDENT.fullmatch(key) or ENUMERATED.fullmatch(key)
        if word and word[0].rstrip("=") in keys:
            key = word[0].rstrip("=")
        elif word and is_listed and not re.fullmatch("The|NOTE|Default|Current|Optional", word[0]):
            yield f"{key}={word[0]}{'100' if word[0].endswith('=') else ''}"


def reader_cases(source: str) -> Iterator[str]:
    for function, key in READERS.items():
        for body in re.findall(rf"^\w[\w ]* \*?{function}\([^;]*?^\{{(.*?)^\}}", source, re.DOTALL | re.MULTILINE):
            for word in re.findall(r'cmp\(\s*\w+,\s*"(\w+)"', body):
                yield f"{key}={word}"


def with_companions(case: str) -> str:
    # The other words of this list need a unit.
    case = re.sub(r"^(SelectTypeParameters=)(?!CR_(CPU|Core|Socket)?_?(Memory)?\b)", r"\1CR_Core,", case)
    return " ; ".join([case, *(line for start, line in COMPANIONS.items() if re.match(start, case, re.IGNORECASE))])


def gather(history: History) -> list[str]:
    tags = history.last_tags()
    cases = [case for tag in tags for case in key_cases(history.text(tag, *KEY_FILES))]
    keys = {case.split("=")[0] for case in cases}
    cases += plugin_cases({plugin for tag in tags for plugin in history.plugins(tag)})
    for tag in tags:
        cases += manual_cases(history.text(tag, "doc/man/man5/slurm.conf.5"), keys)
        cases += reader_cases(history.text(tag, *READER_FILES))
    # Slurm takes keys and words in any letter case, and its spelling of some has changed.
    different = {case.lower(): with_companions(case) for case in reversed(cases)}
    return list(different.values())
