"""A program's next kernel takes a short cut, unless KERNMARK_LOG is set. Both ways must give the same ranges."""

import random

import pytest

from support.build import program, site, write_map


@pytest.mark.parametrize("granularity", ["program", "phase", "scope", "buffer", "buffer,", "phase,scope"])
@pytest.mark.parametrize("seed", range(3))
def test_the_short_cut_changes_nothing(puppet, tmp_path, seed, granularity):
    generator = random.Random(seed)

    def any_site(kernel, index):
        scope = " ".join(generator.choices("xy", k=generator.randint(0, 3)))
        return site(kernel, generator.choice([None, f"n{index}"]), scope, phase=generator.choice("fffg"))

    kernels = {name: [name, *generator.choices("abcd*", k=12)] for name in "pq"}
    programs = [program(name, "f", *map(any_site, order, range(99))) for name, order in kernels.items()]
    model = write_map(tmp_path / "map.json", *programs)
    words = []
    for kernel in (kernel for _ in range(60) for kernel in kernels[generator.choice("pq")]):
        usual = generator.choice(["", "library", "blas"]) if kernel == "*" else kernel
        words += generator.choices(
            [usual, "", f"stray {usual}", f"scope=s {{ {usual} }}", f"a {usual}"], [50, 1, 1, 1, 1]
        )

    def events(**variables):
        outcome = puppet.run(" ".join(words), map=model, granularity=granularity, **variables)
        return [(event.kind, event.details, event.text) for event in outcome.of("push", "pop", "mark", "launch")]

    by_short_cut = events()
    assert len(by_short_cut) > 800
    assert by_short_cut == events(log="info")
