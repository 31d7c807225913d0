# shellcheck shell=sh
# Leads a process group, and kills it once standard input closes, as it does when Esker is killed.
# A line of input means that the group may live on. $1 is a folder to remove after a kill, if any.

# The terminal sends these to the whole group, so Esker learns of them here.
trap '' HUP PIPE TERM
trap 'woken=1; echo interrupt' INT
trap 'woken=1; echo quit' QUIT
trap 'woken=1; echo suspend' TSTP
trap 'woken=1; echo ask' TTIN TTOU
echo ready

# A signal makes `read` fail, just as the end of the input does.
woken=1
while [ -n "$woken" ]; do
  woken=
  read -r _ && exit
done

# Some descendants, such as `timeout`, have moved to a group of their own.
# shellcheck disable=SC2046
kill -KILL $(ps -A -o pid= -o ppid= -o pgid= | awk -v own=$$ '
  { parent[$1] = $2; group[$1] = $3 }
  END {
    for (id in group) {
      for (ancestor = id + 0; ancestor > 1 && group[ancestor] != own;) ancestor = parent[ancestor]
      if (ancestor > 1 && group[id] != own) print id
    }
  }')
[ -z "$1" ] || rm -rf "$1"
kill -KILL 0
