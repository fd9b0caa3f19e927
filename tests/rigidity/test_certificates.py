import copy
import json

import networkx as nx
import pytest

from incidence import System, certificate, check, verify
from tests.oracles import few_then_many, random_system

K4 = System(4, nx.complete_graph(4))
HIDDEN = System(4, nx.from_graph6_bytes(b"EEzg"))


@few_then_many(50, 150)
def test_certificates_are_valid_and_agree_with_the_verdict(trials):
    for seed in range(trials):
        system = random_system(seed)
        result = verify(json.loads(json.dumps(certificate(system, seed))), system)
        assert result.valid, result.reason
        verdict, claims = check(system), result.claims
        assert claims.rank_at_least == verdict.rank <= claims.rank_at_most
        assert (claims.rank_at_most == verdict.rank) == (verdict.error_bound == 0)
        for name in ("rigid", "independent", "minimally_rigid"):
            assert getattr(claims, name) in (getattr(verdict, name), None)
        theorem = verdict.theorem12
        assert (claims.counts, claims.labeling) == (theorem.counts, theorem.labeling)
        assert (claims.general_position is None) == theorem.general_position


def test_a_hidden_deficiency_is_not_claimed_as_proved():
    result = verify(certificate(HIDDEN))
    assert (result.claims.rank_at_least, result.claims.minimally_rigid) == (17, None)
    assert "Not proved" in str(result)


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


@pytest.mark.parametrize(
    "system", [K4, System(3, nx.complete_graph(5)), System(3, nx.star_graph(3), weights=2)]
)
def test_a_change_to_any_one_value_is_rejected(system):
    original = certificate(system)
    for path, value in leaves(original):
        changed = copy.deepcopy(original)
        parent = changed
        for key in path[:-1]:
            parent = parent[key]
        if isinstance(value, bool | None):
            parent[path[-1]] = not value
        else:
            parent[path[-1]] = value + ("x" if isinstance(value, str) else 100)
        assert not verify(changed, system), path


def test_a_degenerate_framework_cannot_prove_a_false_rank():
    forged = certificate(HIDDEN)
    framework = forged["framework"]
    first, second = forged["system"]["edges"][-1]
    framework["positions"][second] = framework["positions"][first]
    points, prime = framework["positions"], framework["prime"]
    framework["pins"] = [
        [[(x + (number + 2) * y) % prime for x, y in zip(points[u], points[v], strict=True)]]
        for number, (u, v) in enumerate(forged["system"]["edges"])
    ]
    forged["claims"] |= {"rank_at_least": 18, "rigid": True, "independent": True}
    assert "degenerate" in verify(forged).reason


def test_a_labeling_proves_no_rank_beyond_the_plane():
    forged = certificate(HIDDEN)
    del forged["framework"]
    forged["claims"]["rank_at_least"] = 18
    assert "rank_at_least" in verify(forged).reason


def test_the_certificate_must_be_about_the_given_system():
    assert verify(certificate(K4), System(4, [edge[::-1] for edge in reversed(K4.edges)]))
    assert verify(certificate(K4), HIDDEN).reason == "it is about another system"


@pytest.mark.parametrize("junk", [None, [], {}, {"format": "x"}, "text"])
def test_other_data_is_rejected(junk):
    assert not verify(junk)
