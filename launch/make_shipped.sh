#!/usr/bin/env bash
# Trains the shipped models again, and exports them into the package. About three hours on one core.
#   launch/make_shipped.sh [CORPORA [RUNS]]
# CORPORA holds snli/ and tanaka/; benchmarks/public_corpora.py builds any that is missing.
# `english` and `guided` are made only if it also holds prose/, whose sources are on their cards.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
corpora=${1:-$root/runs/corpora}
runs=${2:-$root/runs/shipped}
"$root/launch/setup.sh"
python=$root/.venv/bin/python

for name in snli tanaka; do
  [ -d "$corpora/$name" ] || "$python" "$root/benchmarks/public_corpora.py" --output="$corpora" $name
done

snli="SNLI (Bowman, Angeli, Potts and Manning 2015), written by their crowd workers: CC BY-SA 4.0. \
Its premises are captions from Flickr30k (Young, Lai, Hodosh and Hockenmaier 2014) and Visual \
Genome (Krishna et al. 2017)."
tanaka="The Tanaka Corpus, compiled by Yasuhito Tanaka and his students and kept by the Tatoeba \
project: CC BY."
lowered="Those sentences were filtered by length and put in lower case, then given a first capital."
prose="Six OpenStax textbooks (Rice University: CC BY); the Open American National Corpus; \
Wikipedia (CC BY-SA), by way of the Wikipedia Homograph Data and GAP; and novels in the public \
domain, by way of LitBank. They were split into sentences, filtered by length and shuffled."
backbone="The vectors and most words of its vocabulary are derived from all-MiniLM-L6-v2, by the \
Sentence Transformers project: Apache 2.0."
terms="We offer these \
weights under [CC BY-SA 4.0](https://creativecommons.org/licenses/by-sa/4.0/): if you pass them \
on, or a model made from them, keep this credit, say what you changed and use the same licence."

train() { # name, config, data, flags
  "$python" -m advae_jax.train --workdir="$runs/$1" --config="$2" --config.data.path="$3" "${@:4}"
}
ship() { # name, credit
  rm -rf "$runs/$1-export"
  "$python" -m advae_jax.export --workdir="$runs/$1" --output="$runs/$1-export" \
    --allow_rare_words --credit="$2 $terms"
  rm -rf "${root:?}/advae_jax/shipped/$1"
  mv "$runs/$1-export" "$root/advae_jax/shipped/$1"
}
mix() { "$python" "$root/launch/mix_corpora.py" "$runs/text/$1" "${@:2}"; }
go_on() { # name, config, data, from, steps, flags
  train "$1" "$2" "$3" --config.train.init_from="$runs/$4" --config.train.steps="$5" \
    --config.train.{ramp_steps=0,decay_start=0,decay_steps="$5",learning_rate=1.5e-3} "${@:6}"
}

mix snli "$corpora/snli"
train snli advae "$runs/text/snli" --config.eval.{samples=1000,judge=}
ship snli "$snli $lowered"
[ -d "$corpora/prose" ] || exit 0

# No captions: they repeat their phrases so often that an export's prior would keep little else.
all="prose+tanaka"
train prose prose "$corpora/prose"
mix $all "$corpora/prose" "$corpora/tanaka:15000"
go_on english prose "$runs/text/$all" prose 1500 --config.model.cutter=roles \
  --config.eval.{samples=1000,judge=}
ship english "$prose $tanaka $lowered"
train guided_first guided "$corpora/prose" --noevaluate
go_on guided guided "$corpora/prose" guided_first 4000 --config.eval.judge=
ship guided "$prose $backbone"
