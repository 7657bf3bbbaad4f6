#!/bin/bash
## for directive in directives
#SBATCH {{ directive }}
## endfor

# Study: {{ study }}
# Each task is one allocation. A block runs all runtimes of a cell back to back, after a run that
# only warms the caches. `tare step` skips what is done, so this can be submitted again.

## if modules != ""
# shellcheck source=/dev/null
type module &>/dev/null || . /etc/profile
module load {{ modules }} || exit 1

## endif
results={{ results }}
PATH=$results/bin:$PATH
status=0
trap 'status=1' ERR
trap 'exit 143' TERM
## if stages
trap 'tare stage --release "$results"' EXIT
## endif

case {{ task }} in
## for allocation in allocations
{{ loop.index }})
## for block in allocation
  # {{ block.title }}
## for run in block.runs
  {{ run }}
## endfor
## endfor
  ;;
## endfor
*)
  echo "This script has no such task." >&2
  status=2
  ;;
esac
exit "$status"
