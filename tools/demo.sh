#!/bin/sh
# Attaches a scratch repository, adds a worktree and detaches, with the binary
# $1. Everything happens in a temporary folder with a home of its own.
set -eu
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
PATH=$(dirname "$1"):$PATH
export HOME="$scratch" TRELLIS_HOME="$scratch/trellis" XDG_CONFIG_HOME="$scratch/config" GIT_CONFIG_NOSYSTEM=1
git config --global user.name Demo
git config --global user.email demo@example.com
git config --global init.defaultBranch main
git init -q "$scratch/app"
cd "$scratch/app"
echo 'An app.' >README.md
git add README.md
git commit -q -m 'Start'

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}
fingerprint() { find . ! -path './.git/worktrees*' -exec sh -c 'for f; do echo "$f"; [ -d "$f" ] || cksum <"$f"; done' sh {} + | sort; }

before=$(fingerprint)
show trellis attach --agent claude,codex,pi
show git worktree add -q --detach ../feature
show ls ../feature/.claude/skills
show git -C ../feature status --short
show trellis detach
if [ "$(fingerprint)" != "$before" ]; then
	echo 'The repository is not as it was.' >&2
	exit 1
fi
printf '\nEvery file, those in .git too, is as it was before attach.\n'
