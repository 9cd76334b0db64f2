#!/usr/bin/env bash
# Installs the last commit outside the checkout, from a git URL and from `npm pack`, and runs the main job with each.
# Installing reaches the npm registry, so this is a script and not a test. The job itself is held to loopback.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
example=node_modules/garboard/examples/aks-github.yaml

install_into() {
  mkdir "$scratch/$1" && cd "$scratch/$1"
  echo '{ "type": "module" }' >package.json
  npm install --silent --no-audit --no-fund "$2"
}

expect_synced() {
  NODE_OPTIONS="--import=$root/test/support/loopback-only.mjs" node_modules/.bin/garboard sandbox run -- "$@" >out.txt 2>&1 &&
    grep -Eq 'revision"?: "?main@sha1:[0-9a-f]{40}' out.txt || { cat out.txt && return 1; }
  echo "ok: $(basename "$PWD"): $*"
}

git clone --quiet "$root" "$scratch/clone"
install_into from-git "git+file://$scratch/clone"
expect_synced garboard apply -f "$example" --yes

cd "$scratch/clone"
ln -s "$root/node_modules" node_modules
npm pack --silent --pack-destination "$scratch" >/dev/null
install_into from-pack "$scratch"/garboard-*.tgz
expect_synced garboard apply -f "$example" --yes
expect_synced node node_modules/garboard/examples/library.mjs "$example"

cat >use.ts <<'TS'
import { load } from "garboard";
const plan = await (await load({ files: [] })).plan();
export const created: number = plan.summary.create;
// @ts-expect-error: only real types make this an error
plan.summary.invented;
TS
"$root/node_modules/.bin/tsc" --noEmit --strict --skipLibCheck --module nodenext use.ts
echo "ok: from-pack: the library's types"
