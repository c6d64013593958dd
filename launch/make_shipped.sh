#!/usr/bin/env bash
# Trains the shipped models again, and exports them into the package. About 90 minutes.
#   launch/make_shipped.sh [CORPORA [RUNS]]
# CORPORA holds snli/, tanaka/ and coco/; benchmarks/public_corpora.py builds any that is missing.
# `english` is made only if it also holds prose/, whose sources are on that model's card.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
corpora=${1:-$root/runs/corpora}
runs=${2:-$root/runs/shipped}
"$root/launch/setup.sh"
python=$root/.venv/bin/python

for name in snli tanaka coco; do
  [ -d "$corpora/$name" ] || "$python" "$root/benchmarks/public_corpora.py" --output="$corpora" $name
done
mkdir -p "$runs/snli+tanaka+coco"
for split in train valid test; do
  cat "$corpora"/{snli,tanaka,coco}/$split.txt > "$runs/snli+tanaka+coco/$split.txt"
done

snli="SNLI (Bowman, Angeli, Potts and Manning 2015), written by their crowd workers: CC BY-SA 4.0. \
Its premises are captions from Flickr30k (Young, Lai, Hodosh and Hockenmaier 2014) and Visual \
Genome (Krishna et al. 2017)."
tanaka="The Tanaka Corpus, compiled by Yasuhito Tanaka and his students and kept by the Tatoeba \
project: CC BY."
coco="COCO Captions (Chen et al. 2015): CC BY 4.0."
lowered="The sentences were filtered by length, tokenised and put in lower case."
prose="Six OpenStax textbooks (Rice University: CC BY); the Open American National Corpus; \
Wikipedia (CC BY-SA), by way of the Wikipedia Homograph Data and GAP; and novels in the public \
domain, by way of LitBank. They were split into sentences, filtered by length and shuffled."
terms="We offer these \
weights under [CC BY-SA 4.0](https://creativecommons.org/licenses/by-sa/4.0/): if you pass them \
on, or a model made from them, keep this credit, say what you changed and use the same licence."

make() { # name, config, data, credit, seed
  "$python" -m advae_jax.train --config="$2" --config.data.path="$3" --config.seed="$5" \
    --workdir="$runs/$1"
  rm -rf "$runs/$1-export"
  "$python" -m advae_jax.export --workdir="$runs/$1" --output="$runs/$1-export" \
    --allow_rare_words --credit="$4 $terms"
  rm -rf "${root:?}/advae_jax/shipped/$1"
  mkdir -p "$root/advae_jax/shipped"
  mv "$runs/$1-export" "$root/advae_jax/shipped/$1"
}
make snli advae "$corpora/snli" "$snli $lowered" 2
make guided guided "$runs/snli+tanaka+coco" "$snli $tanaka $coco $lowered" 2
[ ! -d "$corpora/prose" ] || make english prose "$corpora/prose" "$prose" 0
