"""What every page says first, for a reader who knows transformers and nothing else; and the terms that it may use."""

EXAMPLE = "cf00 mix c00f = c609 ⏎"
SETTING = (
    "Small transformers learn arithmetic on colors, from lines like this one. Each color is one token, and here red "
    "mixed with blue gives purple:",
    "A further term of the loss, the anchor, asks them to keep the concept red on one axis of the residual stream, e₁, "
    "so that taking that axis away should remove red and nothing else. A state has unit length, and α is its cosine "
    "with e₁: 1 on the axis, and 0 at right angles to it.",
    "The lean is the α of the average color after the last block, at a line's first operand, op1. Red should be near 1 "
    "and most colors near 0. So a lean of 0.5 means that the average color sits half as far along the axis as red "
    "should.",
)
GLOSSARY = {
    "anchor": "The term of the loss that pulls a labelled line's states toward e₁.",
    "anti term": "A second term of the loss, the mean of α², which pushes every state gently off e₁. In the standard "
    "recipe it fades to an eighth of its first weight.",
    "arm": "A condition that changes the standard recipe, to test one idea.",
    "condition": "A training recipe. Each has several runs, which differ in their seed.",
    "crop": "The part of a line that a training window shows.",
    "cut line": "A line of which a training window shows only a part.",
    "expected exact match": "Accuracy: the chance that a sample from the model equals the answer. Answers are rounded "
    "at random, so even a perfect model scores about 0.7.",
    "expectation": "A prediction of ours. It is supported if its 95% interval meets its rule, contradicted if the "
    "interval clearly breaks it, and otherwise unresolved.",
    "N first": "The non-red colors' lean, with op1 first in its sequence. N in context is the same after other lines.",
    "in context": "With op1 after other lines, as in training, where the model knows it for op1.",
    "labelled": "At each visit in training, a line is labelled red with a small chance that grows with the redness of "
    "its colors. The labeller does not say which color it was.",
    "label's evidence": "The color that drew a line's label. A window may hide it, while the rest is still pulled.",
    "labeller": "What marks a few training lines as red. The slot labeller looks at the operands, and the whole-line "
    "labeller at the answer too.",
    "log-odds": "How strongly the model expects a syntax word next, and not a color, in nats.",
    "non-red": "The 115 colors with a redness of 0.2 or less, of 216. Red is the 7 with 0.8 or more.",
    "op1 first": "With op1 at the start of its sequence. A training window starts anywhere, so there the model can't "
    "tell op1 from a second operand or an answer.",
    "op2": "A line's second operand. Its six roles are op1, op, op2, =, answer and newline.",
    "probe lines": "A fixed set of 5,832 lines for each op, with every color as op1.",
    "pull": "The anchor's force on one labelled line. A softmin gives most of it to the positions that are nearest to "
    "e₁ already.",
    "readout": "The table that turns a state into next-token logits. A tied readout is the embedding table.",
    "readout gap": "How much further up e₁ the readout's rows for syntax words are than those for colors.",
    "redness": "r·(1 − g/2 − b/2), with each channel from 0 to 1.",
    "slice": "A depth at which states are read: 0 is the embedding, and one more follows each block.",
    "source project": "Sandy Fraser's SCA2, which trained such models first, and wrote the report on their lean.",
    "span": "The roles of a labelled line that the anchor may pull.",
    "syntax word": "An op word, = or ⏎: any token that is not a color.",
    "window": "Training cuts the packed lines into 64-token windows, which start and end anywhere.",
}
