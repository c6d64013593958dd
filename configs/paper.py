"""ADVAE as the paper's text describes it (section 4, appendix E). Its input is not damaged.

    python -m advae_jax.train --config=paper --config.model.num_variables=8 --workdir=runs/paper

The 768 latent dimensions are shared out among any number of variables, rounded down.

All the papers' configs stand on this one. It sets everything that bears on what is learned or
measured, so that no change to our default in `settings.py` can reach them.
"""

from ml_collections import ConfigDict

from advae_jax.config import base_config, leave_open


def get_config() -> ConfigDict:
    config = base_config()
    config.data.update(
        source="paper_snli",
        split_sentences=False,
        tokenizer="detect",
        unknown_word="detect",
        max_length=16,
        too_long="refuse",
        min_count=1,
        pieces=0,
        split_seed=0,
    )
    config.model.update(
        family="advae",
        num_variables=4,
        levels=1,
        variable_size=0,
        latent_size=768,
        width=192,
        decoder_width=0,
        heads=4,
        encoder_layers=2,
        reader_layers=2,
        latent_layers=2,
        decoder_layers=2,
        embedding_size=128,
        embedding_scale=0.3,
        frequent_words=0,
        identifier_size=192,
        reader_mlp_factor=1,
        query_self_attention=False,
        identifiers_each_layer=False,
        mask_padding=True,
        dropout=0.3,
        inner_dropout=0.3,
        word_dropout=0.1,
        word_dropout_to="unknown",
    )
    config.train.update(
        steps=14_060,  # 20 epochs of 90,000 sentences
        init_from="",
        batch_size=128,
        objective="beta_vae",
        beta=0.3,
        betas=(),
        free_bits=0.0,
        final_beta=3.0,
        plateau_epochs=3,
        ramp_start=3000,
        ramp_steps=3000,
        damage=0.0,
        damage_per_batch=False,
        optimizer="adam",
        learning_rate=2e-4,
        warmup_steps=0,
        decay_start=2800,
        decay_steps=0,
        decay_to=0.05,
        adam_b1=0.9,
        adam_b2=0.999,
        weight_decay=0.0,
        clip_norm=5.0,
        reset_adam_at_ramp=False,
        length_buckets=4,
        steps_per_call=1,
        accumulate=1,
        precision="float32",
    )
    config.eval.update(split="test", samples=2000, resamplings=1)

    # What we have added is off. A run stores even the settings that it has no use for.
    config.model.update(read_phrases=False, write_phrases=False, supervised=False)
    config.model.update(cutter="automaton", spelling_blocks=0, block_size=20)
    config.model.update(backbone="", backbone_revision="", backbone_checksum="")
    config.train.update(spelling_beta=0.025, learned_prior=False)
    leave_open(config, "data.too_long", "model.cutter")
    return config
