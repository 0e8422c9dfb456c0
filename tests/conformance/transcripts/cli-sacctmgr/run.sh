#!/bin/bash
# cluster: lab-sched-priority
# Adding, changing, showing and deleting QOS, accounts and users.
. "$LIB"
. "${LIB%/*}/commands.sh"
me=root # the account at the top of the tree, whoever runs this

cluster=$(sacctmgr -nP show cluster format=cluster)
each <<'END' | sed -E "s,C = $cluster *,C = CLUSTER ,; s,\b$cluster\b,CLUSTER,"
sacctmgr -i add qos b,c
sacctmgr -i add qos b
sacctmgr -i add qos d Foo=1
sacctmgr -i add qos d MaxWall=x
sacctmgr -i add qos a Priority=5 MaxWall=1:30:00 MaxTRESPerUser=cpu=4,mem=2G Flags=DenyOnLimit GraceTime=6 MaxJobs=3 >/dev/null
sacctmgr -i modify qos a set Priority=7 MaxJobsPerUser=-1
sacctmgr -i modify qos where name=b set GrpTRES=cpu=2
sacctmgr -i modify qos nosuch set Priority=7
sacctmgr -i delete qos c
sacctmgr -i delete qos c
sacctmgr -P show qos
sacctmgr show qos a format=name,prio,maxwall,maxtrespu%20,MaxJobsPU,MaxSubmitJobsPerUser
sacctmgr show qos format=foo
sacctmgr -i add account x Description=dd Organization=oo
sacctmgr -i add account x
sacctmgr -i add account y parent=x MaxJobs=3 qos=a,b
sacctmgr -i add user games account=x,y DefaultAccount=y MaxJobs=2
sacctmgr -i add user games account=y
sacctmgr -i add user daemon account=nosuch
sacctmgr -i add user daemon
sacctmgr -i modify user games where account=y set qos-=b MaxSubmitJobs=4
sacctmgr -i modify account x set MaxWall=10 >/dev/null
sacctmgr -P show assoc where account=x,y
sacctmgr -P show user games withassoc
sacctmgr show account x,y
sacctmgr -n -s list user games format=account%25
sacctmgr -nP show users withassoc format=account,qos where user=games
sacctmgr show tres
sacctmgr -i delete user games account=x
sacctmgr -i delete user games
sacctmgr -i delete account lab
sacctmgr foo
sacctmgr show foo
sacctmgr add foo
END
