"""Batches and caches, against the same model run the ordinary way, one text at a time."""

import copy
from concurrent.futures import wait

import pytest

pytest.importorskip("torch", reason="local models need the extra: folkmoot[local]")

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from folkmoot.models.architecture import FAMILIES, obstacle
from folkmoot_services.inference.batch import PIECE, Batch
from folkmoot_services.inference.cache import BLOCK, Store
from folkmoot_services.inference.context import Context, LoneContext
from folkmoot_services.inference.network import Feed, Network
from folkmoot_services.inference.recipe import Quote, Recipe, Text, Thought, from_json, to_json
from folkmoot_services.inference.weights import load_weights

NOTE = "Marta keeps three goats in Tartu, and sells their cheese at the market on Fridays."
QUESTION = " Where does Marta keep goats? In"


class Bench:
    def __init__(self, model, cap=1 << 28):
        self.plain = model
        # A second set of modules over the same weights, as a Network changes its attention.
        shared = {id(weight): weight for weight in model.parameters()}
        self.network, self.store = Network(copy.deepcopy(model, shared)), Store(cap)
        self.passes = []
        self.batch = Batch(self._run, self.store)

    def _run(self, feeds):
        self.passes.append([len(feed.positions) for feed in feeds])
        self.network.run(feeds)

    def submit(self, recipe):
        def steps():
            context = Context(self.network, self.store)
            yield from context.read(recipe)
            return context

        return self.batch.submit(steps())

    def read(self, *parts):
        return self.submit(Recipe(parts)).result()

    def together(self, recipes):
        with self.batch._arrival:
            futures = [self.submit(recipe) for recipe in recipes]
        wait(futures)
        return [future.result() for future in futures]

    def expected(self, tokens, start=0):
        positions = torch.arange(start, start + len(tokens))[None]
        return self.plain(torch.tensor([tokens]), position_ids=positions).logits[0, -1]


def tiny(family="llama", **more):
    torch.manual_seed(1)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 3, "head_dim": 8}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}
    config = AutoConfig.for_model(family, vocab_size=99, **sizes, **heads, **more)
    return AutoModelForCausalLM.from_config(config).eval()


def text(length, seed=0):
    dice = torch.Generator().manual_seed(seed)
    return Text(tuple(torch.randint(99, (length,), generator=dice).tolist()))


def apart(one, other):
    return float((one - other).abs().max())


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.inference_mode():
        yield


@pytest.fixture(scope="module")
def real(full):
    model, tokenizer = load_weights(
        f"HuggingFaceTB/SmolLM2-{360 if full else 135}M-Instruct", "float32"
    )
    return Bench(model), tokenizer.encode(NOTE), tokenizer.encode(QUESTION)


@pytest.mark.parametrize(("start", "to"), [(0, 1000), (700, 3)])
def test_a_moved_cache_gives_the_logits_of_one_computed_there(real, start, to):
    bench, note, question = real
    network, positions = bench.network, torch.arange(start, start + len(note))[None]
    cache = bench.plain(torch.tensor([note]), position_ids=positions, use_cache=True).cache
    segment = network.new_cache()
    segment.kv = torch.stack([torch.cat((each.keys, each.values)) for each in cache.layers])
    segment.states, segment.length = torch.zeros(len(note), 1), len(note)

    def logits(segment):
        held = copy.deepcopy(cache)
        for layer, pair in zip(held.layers, segment.kv, strict=True):
            layer.keys, layer.values = pair.split(1)
        after = torch.arange(len(question))[None] + to + len(note)
        return bench.plain(torch.tensor([question]), position_ids=after, cache=held).logits[0, -1]

    expected = bench.expected(note + question, to)
    assert apart(logits(network.moved(segment, start, to)), expected) < 1e-3
    assert apart(logits(segment), expected) > 1


def test_a_handed_over_cache_gives_the_logits_of_an_unbroken_run(real):
    bench, note, question = real
    bench.read(Text(tuple(note)))
    handed = bench.read(Text(tuple(note)), Text(tuple(question)))
    assert handed.computed == len(question)
    assert apart(handed.logits, bench.expected(note + question)) < 1e-3


@pytest.mark.parametrize("family", FAMILIES)
def test_a_batch_gives_each_text_the_logits_that_it_has_alone(family):
    model = tiny(family, sliding_window=None)
    assert not obstacle(model.config.to_dict())
    bench, texts = Bench(model), [text(n, seed=n) for n in (1, 5, 40, PIECE + 30)]
    contexts = bench.together([Recipe((each,)) for each in texts])
    assert bench.passes[0] == [1, 5, 40, PIECE]
    for each, context in zip(texts, contexts, strict=True):
        assert apart(context.logits, bench.expected(each.tokens)) < 1e-3


@pytest.mark.parametrize(
    "rope",
    [
        {"rope_type": "linear", "factor": 2.0},
        {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 512},
    ],
)
def test_keys_move_under_scaled_rope(rope):
    bench, note = Bench(tiny(rope_parameters={**rope, "rope_theta": 1e4})), text(9)
    moved = bench.network.moved(bench.read(note).cache[:9], 0, 50)
    there = bench.read(text(50, seed=1), note).cache[50:59]
    assert apart(moved.kv[0], there.kv[0]) < 1e-4  # The first layer sees nothing before it.


def test_another_architecture_is_served_in_turns():
    model, prompt = tiny("mistral", sliding_window=4), text(12)
    assert "sliding window" in obstacle(model.config.to_dict())
    context = LoneContext(model)
    list(context.read(Recipe((Text(prompt.tokens[:-1]),))))
    list(context.extend([prompt.tokens[-1]]))
    assert apart(context.logits, model(torch.tensor([prompt.tokens])).logits[0, -1]) < 1e-3


def test_requests_that_come_together_compute_a_common_prefix_once():
    bench, common = Bench(tiny()), text(3 * BLOCK).tokens
    prompts = [common + text(5, seed).tokens for seed in (1, 2, 3, 1)]
    contexts = bench.together([Recipe((Text(each),)) for each in prompts])
    assert [context.computed for context in contexts] == [3 * BLOCK + 5, 5, 5, 0]
    for prompt, context in zip(prompts, contexts, strict=True):
        assert apart(context.logits, bench.expected(prompt)) < 1e-3


def test_blending_brings_joined_segments_towards_the_text_and_all_of_it_is_the_text():
    bench, frame = Bench(tiny()), text(6)
    notes = [Recipe((text(7, seed), text(20, seed + 1))) for seed in (1, 3)]
    whole = frame.tokens + notes[0].parts[1].tokens + notes[1].parts[1].tokens + frame.tokens
    there = bench.read(Text(whole))

    def error(blend):
        joined = bench.read(frame, *(Quote(note, blend) for note in notes), frame)
        return float((joined.cache[: len(whole)].kv - there.cache[: len(whole)].kv).norm())

    assert error(1) < 1e-2 < error(0.5) < error(0)


def chain_of_thought():
    first = Recipe((text(21), Thought(5, 0.7, seed=4)))
    second = Recipe((text(9, 1), Quote(first, 0.5), text(3, 2), Thought(4, 0, seed=0)))
    return Recipe((*second.parts, Quote(first, 0.5), Quote(second, 0.5), text(2)))


@pytest.mark.parametrize("left", [0, 0.3, 0.6, 0.9])
def test_what_is_evicted_is_rebuilt_from_its_written_recipe(left):
    bench, recipe = Bench(tiny()), chain_of_thought()
    first = bench.submit(recipe).result()
    assert bench.submit(recipe).result().computed == 0
    bench.store.shrink(left * bench.store.nbytes)
    again = bench.submit(from_json(to_json(recipe))).result()
    assert again.computed > 0 or left
    assert apart(again.logits, first.logits) < 1e-3


def test_latent_steps_differ_by_seed_only_with_a_temperature():
    bench, prompt = Bench(tiny()), text(8)

    def summary(temperature, seed):
        return bench.read(prompt, Thought(6, temperature, seed)).summary(6)

    assert summary(0, 1) == summary(0, 2) != summary(1, 1) != summary(1, 2)


def test_caches_stay_under_the_cap_and_requests_wait_for_room():
    bench = Bench(tiny(), cap=100_000)
    contexts = bench.together([Recipe((text(100, seed),)) for seed in range(6)])
    assert contexts[0].cache.nbytes > bench.store.cap >= bench.store.nbytes
    assert bench.passes == [[100]] * 6


def test_answers_that_outgrow_the_cap_finish_in_turn():
    bench = Bench(tiny(), cap=150_000)

    def growing(context):
        yield from context.extend([9])
        context.cache.make_room(400)
        for token in range(3):
            yield from context.extend([token])

    with bench.batch._arrival:
        contexts = [Context(bench.network, bench.store) for _ in range(2)]
        futures = [bench.batch.submit(growing(context)) for context in contexts]
    assert [future.result() for future in futures] == [None, None]
    assert bench.passes == [[1, 1], *[[1]] * 6]


def test_a_request_that_spoils_a_pass_or_panics_fails_alone():
    bench, note = Bench(tiny()), text(4)

    class Panic(BaseException):
        """As PyO3 raises."""

    def misshapen():
        yield Feed(bench.network.new_cache(), torch.zeros(1, 5), [0])

    def panicking():
        yield None
        raise Panic

    with bench.batch._arrival:
        bad = [bench.batch.submit(steps()) for steps in (misshapen, panicking)]
        good = bench.submit(Recipe((note,)))
    assert [type(each.exception(60)) for each in bad] == [RuntimeError] * 2
    assert apart(good.result(60).logits, bench.expected(note.tokens)) < 1e-3
    assert bench.passes == [[1, 4], [1], [4]]
