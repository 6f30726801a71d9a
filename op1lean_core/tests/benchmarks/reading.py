"""Reading, beside TransformerLens on a model of our size and beside a plain eager model, on the same threads.

Each peer is timed whole and in chunks, and its better time counts. Where there is no edit it stops before the logits.
"""

from functools import partial

import numpy as np
import torch
from transformer_lens import TransformerBridge, TransformerBridgeConfig

from op1lean_core import edit_at, open_store, probe_lines, project_out, training_lines
from op1lean_core.tests.benchmarks import plain
from op1lean_core.tests.benchmarks.steps import seconds

HOOKS = {
    "heads": "attn.hook_z",
    "attention_out": "hook_attn_out",
    "mid": "hook_resid_mid",
    "neurons": "mlp.hook_post",
    "mlp_out": "hook_mlp_out",
}
SIZES = {"d_model": 64, "d_head": 8, "n_heads": 8, "n_layers": 4, "d_mlp": 256, "n_ctx": 64, "d_vocab": 256}


def race(ours, theirs, lines, turns):
    """Our best time and a peer's. They take turns, so that a slow spell of the machine falls on both."""
    tokens, sizes = torch.tensor(lines), {min(len(lines), size) for size in (256, 1024, 6000)}
    in_chunks = torch.inference_mode()(lambda size: [theirs(chunk) for chunk in tokens.split(size)])
    times = [[seconds(ours, lines), min(seconds(in_chunks, size) for size in sizes)] for _ in range(turns)]
    return np.min(times, 0)


def halved(values, *_, **__):
    return values * 0.5


def line_by_line(values, *_, **__):
    """Lines that open alike differ after this, so nothing can be computed once for them."""
    strengths = np.linspace(0.5, 1, len(values), dtype="f4")[:, None, None]
    return values * (torch.from_numpy(strengths) if torch.is_tensor(values) else strengths)


def main():
    run = open_store()["handover", 0]
    config = TransformerBridgeConfig(
        **SIZES, act_fn="gelu", normalization_type="RMS", positional_embedding_type="rotary"
    )
    peer, weights = TransformerBridge.boot_native(config, device="cpu"), run.model().weights

    def cached(names, tokens):
        cache = peer.run_with_cache(tokens, names_filter=names, return_type=None, stop_at_layer=4)[1]
        return [cache[name] for name in names]

    def edited(names, tokens, hook=halved):
        return peer.run_with_hooks(tokens, fwd_hooks=[(name, hook) for name in names])

    slices = ["blocks.0.hook_resid_pre", *(f"blocks.{b}.hook_resid_post" for b in range(4))]
    sites = {site: [f"blocks.{b}.{hook}" for b in range(4)] for site, hook in HOOKS.items()}
    cases = {"states": (lambda lines: run.read(lines).states, partial(cached, slices))}
    for site, names in sites.items():
        cases[site] = (lambda lines, site=site: run.read(lines)[site], partial(cached, names))
    edits = {"project_out": (project_out(), slices), "the states": (halved, slices)}
    for name, (edit, names) in (edits | {site: (edit_at(site, halved), sites[site]) for site in sites}).items():
        cases[f"logits, editing {name}"] = (
            lambda lines, edit=edit: run.read(lines, edit).logits,
            partial(edited, names),
        )
    cases["logits, editing each line its own way"] = (
        lambda lines: run.read(lines, line_by_line).logits,
        partial(edited, slices, hook=line_by_line),
    )

    eager = "states, beside a plain eager model"
    cases[eager] = cases["states"][0], partial(plain.states, weights)

    few = ("states", "neurons", "logits, editing the states", eager)
    for lines, turns, names in (
        (probe_lines("mix"), 7, cases),
        (probe_lines("mix")[:1], 50, few),
        (training_lines()[:60_000], 3, few),
    ):
        for name in names:
            ours, theirs = race(*cases[name], lines, turns)
            print(f"{len(lines):6} lines, {name:40}{ours:8.4f} s; the peer {theirs:8.4f} s, {theirs / ours:.1f} times")


if __name__ == "__main__":
    main()
