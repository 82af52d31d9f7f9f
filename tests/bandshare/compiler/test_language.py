"""The translator gives Python's very result, in type and in every bit, or it gives up."""

import math
import zlib
from itertools import product
from random import Random

import pytest

from bandshare.compiler.native.jit import load
from bandshare.compiler.program import CannotCompileError, Program
from tests.bandshare.compiler.snippets import Snippets

WHOLE = [0, 1, -1, 2, 3, -7, 62, 63, 64, 300, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
REAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 0.1, 1e-320, 2.0**53, 1e308, -750.0, math.inf, -math.inf, math.nan]
OPERATORS = ["+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=", ">="]
FUNCTIONS = ["abs", "int", "float", "round", "bool", "-", "+", "not ", "math.floor", "math.ceil", "math.trunc"]
FUNCTIONS += [
    f"math.{name}" for name in ("exp", "log", "log2", "log10", "log1p", "expm1", "sqrt", "sin", "tanh", "erf")
]
FUNCTIONS += ["math.isnan", "math.isinf", "math.isfinite", "math.fabs", "math.acos"]


def test_arithmetic_at_the_edges_of_both_types(tmp_path):
    bodies = [f"return {left} {sign} {right}" for sign in OPERATORS for left, right in ("ab", "ay", "xb", "xy")]
    bodies += [f"return {name}({number})" for name in FUNCTIONS for number in "ax"]
    bodies += [f"return a {sign} b" for sign in ("&", "|", "^", ">>")] + ["return a << b % 70", "return ~a"]
    bodies += [
        "return a ** (b % 70 - 3)",
        "return x ** b",
        "return x ** y",
        "return a ** y",
        "return x ** 2",
        "return x ** 0.5",
        "return math.pow(x, 3), math.pow(x, 3), math.pow(-x, 3), math.pow(y, 3), math.pow(y, 2)",
    ]
    bodies += ["return (a < b) + (x < y)", "return (a < b) & (x < y)", "return a.bit_length()", "return x.is_integer()"]
    bodies += [
        "return divmod(x, y)",
        "return min(a, x)",
        "return max(x, y, a)",
        "return math.log(x, b)",
        "return a is b",
        "return math.isclose(x, y), math.isclose(x, y, rel_tol=0.6), math.isclose(a, y, abs_tol=1)",
        "return round(x, b % 4), round(a, ndigits=1)",
    ]
    snippets = Snippets(tmp_path, bodies)
    inputs = [(WHOLE[i % 14], WHOLE[j % 14], REAL[i], REAL[j]) for i, j in product(range(15), repeat=2)]
    for index, body in enumerate(bodies):
        assert sum(snippets.agree(index, *each) for each in inputs) >= 30, body
        assert snippets.agree(index, 1, 3, 0.3, 1.7), body


def test_a_dict_is_looked_up_in_any_order_after_keys_came_and_went(tmp_path):
    body = """table = {key: 10 * key for key in range(a)}
found = [table.get(key) for key in range(a + 1)]
table.pop(b, None)
found += [table.get(key) for key in range(a + 1)] + [table.get(key * b % 7) for key in range(9)]
table[b] = -1
found += [table.get(key) for key in range(a + 1)]
table.clear()
table[1] = 5
return found + [table.get(0), table.get(1), table.get(1.0), table.get(2)]"""
    snippets = Snippets(tmp_path, [body])
    assert all(snippets.agree(0, size, key, 0.0, 0.0) for size, key in product(range(10), range(7)))


def test_rounding_to_digits_near_ties(tmp_path):
    snippets, rng = Snippets(tmp_path, ["return round(x, a)"]), Random(3)
    for _ in range(2000):
        digits = rng.randrange(12)
        tie = (rng.randrange(-30, 3000) + 0.5) / 10**digits
        assert snippets.agree(0, digits, 0, rng.choice([tie, tie, math.nextafter(tie, 0), rng.gauss(0, 1)]), 0.0)


SHARED = """
    LEVELS, NAMES, SEEN = (0.5, 1, 2.5), {"low": 1, "high": 2.0}, [1, 2]

    class Mood(enum.Enum):
        CALM, KEEN = 1, 2

    class Pair(NamedTuple):
        first: int
        second: float = 0.25

        def both(self):
            return self.first + self.second

    @dataclass
    class Arm:
        mean: float
        pulls: list = field(default_factory=list)

    class Counter:
        step = 2

        def __init__(self, start, *, scale=1):
            self.total = start * scale

        def add(self, *amounts):
            for amount in amounts:
                self.total += amount * self.step
            return self

        @property
        def half(self):
            return self.total / 2

        @staticmethod
        def twice(number):
            return 2 * number

    class Quick(Counter):
        def add(self, *amounts):
            self.step = 3
            return super().add(*amounts)

    class Spot(NamedTuple):
        at: int

        def position(self, _):
            return 9

    class Never(NamedTuple):
        first: int

        def __bool__(self):
            return False

    class Level(enum.IntEnum):
        LOW, HIGH = 0, 1

    def table(width):
        return defaultdict(lambda: [0.5] * width)

    class Sized(typing.Protocol):
        size: float

    class Contrary:
        def __len__(self):
            return -1

        def __iter__(self):
            return [1]

        def keys(self):
            return []

        def __ne__(self, other):
            return False

    class Shelf:
        def __init__(self, items, size):
            self.items, self.size = items, size

        def __len__(self):
            return self.size

        def __iter__(self):
            return iter(self.items)

    @dataclass(frozen=True)
    class Gain:
        size: float

    @dataclass
    class Clipped:
        level: float
        limit = 0

        def __post_init__(self):
            self.limit = 4

    @dataclass
    class Doubled:
        level: float

        def __setattr__(self, name, value):
            object.__setattr__(self, name, 2 * value)

    WHOLE, REAL, CLIPPED, BANDS, ODD = Gain(1), Gain(1.0), [Clipped(1)], range(1, 9, 2), frozenset({1, 3, 5})
    WEIGHTS, STEPS = [[(row * 7 + column) % 11 / 3 for column in range(12)] for row in range(8)], [abs, math.tanh]
    TWICE = [SEEN, SEEN]

    def chained(first, second):
        yield from first
        yield from second

    def evens(limit):
        for number in range(limit):
            if number % 2 == 0:
                yield number

    def factorial(n):
        return n * factorial(n - 1) if n > 1 else 1
"""
COMPILED = {
    "lists": [
        "n = 0\nn += x\nreturn [n, 0, a > b, None, (a, y)]",
        "v = list(range(a, 20, 3))\nreturn v[1:], v[:-1], v[::-2], v[b:a], v[-40:b], v + v, [x] * b, 2 * v, v[-1]",
        "v = [a, b, 3]\nv.append(x)\nv.insert(b, 9)\nv += v\nv.reverse()\nv.remove(3)\ndel v[0]\n"
        "return v.pop(), v.pop(1), v",
        "v = [a, b, a, 1.0]\nreturn v.index(a, 1), v.count(1), b in v, x not in v, v == [a, b, a, 1], v == tuple(v)",
        "v = [a]\nw = v\nw.append(x)\nc = v.copy()\nc.clear()\nreturn v, c, v is w, v is c, not c",
        "grid = [[i * j for j in range(3) if j != b] for i in range(a + 1)]\ngrid[0][0] = x\nreturn grid",
        "v = [(i * 7 + a) % 5 for i in range(13)]\nreturn sorted(range(13), key=v.__getitem__, reverse=b > 2)",
        "return sorted([(a, x), (b, y), (a, y)]), (a, b) < (b, a), [a] <= [a, b], max([(a, 1), (a, 2)])",
        "q = deque([a], 3)\nfor i in range(20):\n    q.append(i * x)\nreturn q.popleft(), q.pop(), list(q), len(q)",
        "best = (0, 0.0)\nfor i in range(5):\n    now = (i, x * (i % 3))\n    if now[1] > best[1]:\n"
        "        best = now\nreturn best",
    ],
    "dicts": [
        "d = {i * 8: i for i in range(40)}\nfor i in range(0, 40, b + 1):\n    del d[i * 8]\nd[0] = x\n"
        "return list(d.items())",
        "d = {1: 0, (a, b): 1, 'k': 2, None: 3, 0.5: 4}\nd[1.0] = d[True] + 5\n"
        "return list(d.values()), d.get((b, a)), 'j' in d",
        "d = defaultdict(lambda: 0.5)\nd[a] += x\nd[b] += 1\n"
        "return sorted(d), d.pop(a), d.pop(99, None), d.setdefault(7, 1), len(d)",
        "s = {a, b}\ns.add(3)\ns.discard(b)\n"
        "return len(s), a in s, NAMES['low' if a > b else 'high'], LEVELS[a % 3], SEEN[-1]",
    ],
    "functions": [
        "v = [x, y, 0.1, 1e16, -1e16, x * y]\n"
        "return sum(v), math.fsum(v), statistics.fmean(v), statistics.median(v), sum(range(a))",
        "v = [a, b, 2]\nreturn list(enumerate(v, 1)), list(reversed(v)), list(map(abs, v)), list(filter(None, v))",
        "v = [1, 2, 2, 4]\nreturn bisect.bisect(v, a), bisect.bisect_left(v, b), list(itertools.accumulate(v)), "
        "list(itertools.pairwise(v))",
        "return any(n > a for n in evens(9)), all(n < b for n in evens(3)), next((n for n in evens(9) if n > a), None)",
        "v = [x, y, x]\nreturn min(range(3), key=lambda i: v[i]), max([], default=a), list(zip(range(5), v, v)), "
        "factorial(3)",
        "def shifted(n):\n    return n + a\na += 1\nfor n in evens(9):\n    if n > b:\n        break\nelse:\n"
        "    n = -1\nreturn shifted(n)",
        "n = 0\nwhile (n := n + 1) < 9:\n    if n % 2:\n        continue\n    x += n\n"
        "return x, 0 < a <= b, a and x, a or None",
        "c = (Quick if a > b else Counter)(a, scale=x).add(1, b)\n"
        "return c.half, c.twice(a), isinstance(c, Quick), hasattr(c, 'no')",
        "p, arm = Pair(a), Arm(x)\narm.pulls.append(p.both())\nn, q = p\nreturn p, q, arm.pulls, getattr(arm, 'no', b)",
        "m = Mood.CALM if a > b else Mood.KEEN\nword = 'up' if x > y else None\n"
        "return m is Mood.CALM, m.value, word == 'up', word is None",
    ],
    "changes in place": [
        "d = {i: i for i in range(4)}\ndel d[a % 4]\nfor key in d:\n    d[key] += x\nreturn list(d.items())",
        "v = list(range(6))\nv[a:b] = v\ndel v[-b:-1]\nv[:1] = x, y\nreturn v, [*v, a, *range(b)], (b, *v)",
        "q = deque([a], b or None)\nfor i in range(9):\n    q.appendleft(i)\nq.extend(q)\nq[-1] = x\nreturn list(q)",
        "v = [3, a, b]\nv.sort(key=lambda n: n * len(v))\nreturn v, statistics.fmean(n * x for n in v)",
        "s = Shelf([a], 1)\nlater = enumerate(s)\ns.items.append(b)\ns.items = [x]\nreturn list(later)",
        "s, d = {a}, dict(low=a, high=x)\ns.update([1, b])\ns.update(s)\nreturn len(s), next(iter(d.values()))",
    ],
    "helpers": [
        "q = table(a + 1)\nq[b][0] += x\nreturn list(q.values()), q[9], [lambda: a][0]()",
        "c = collections.Counter(n * a % 4 for n in range(b))\nc[7] += 1\nreturn c[5], c.most_common(a - 1), len(c)",
        "n = Level.HIGH if a > b else Level.LOW\nreturn [x, y][n], n + x, n == a, -n, {1: a}.get(n), n is Level.LOW",
        "arms = [Arm(n % 3) for n in range(5)]\nreturn arms.index(arms[a % 5]), arms[0] != Gain(0), WHOLE == Gain(b)",
        "return sorted(set(range(9, 0, -1)) - {a, b})",
    ],
    "constants": [
        "return WHOLE.size, REAL.size, CLIPPED[0].limit, list(BANDS), a in ODD, STEPS[a % 2](x), float('-Inf')",
        "return [sum(map(operator.mul, row, WEIGHTS[a])) for row in WEIGHTS], WEIGHTS[b][a]",
        "s = Spot(a)\nreturn s[0], s.at, s.position(0), Counter(1).__class__.step, list(chained(evens(a), [x]))",
        "return math.prod([a, x, y]), math.prod(range(1, b)), sum([x, 1e16, a, b, 1, y, -1e16])",
    ],
    "draws": [
        "r = Random(a * 2**33 + b)\n"
        "return [r.random() for _ in range(700)][::50], r.getrandbits(5), r.getrandbits(53), Random(a).random()",
        "r = Random(a)\nreturn r.randrange(b + 1), r.randint(-3, 2**40), r.randrange(0, 99, 7), r.choice([x, b]), "
        "r.uniform(x, y)",
        "r, v = Random(a), list(range(9))\nr.shuffle(v)\n"
        "return v, r.sample(v, 4), r.sample(range(99), 3), r.choices(v, v, k=3), r.choices(v)",
        "r = Random(b)\nreturn r.gauss(x, 1), r.gauss(0, y), r.expovariate(2), r.betavariate(a + 0.5, 2), "
        "r.normalvariate(0, 1)",
    ],
}


@pytest.mark.parametrize("subject", COMPILED)
def test_ordinary_python_is_compiled(tmp_path, subject):
    snippets, rng = Snippets(tmp_path, COMPILED[subject], SHARED), Random(1)
    for (index, body), _ in product(enumerate(snippets.bodies), range(25)):
        arguments = rng.randrange(7), rng.randrange(7), rng.uniform(-2, 2), rng.random()
        assert snippets.agree(index, *arguments), (body, snippets.compiled(index, *arguments))


LEFT_TO_THE_INTERPRETER = {
    "return [1, 2][a]": "out of range",
    "return [1, 2][x]": "whole number",
    "return {1: 2}[a]": "key is missing",
    "return a << 62": "64 bits",
    "return x / (a - 5)": "divided by zero",
    "return (-x) ** 0.5": "not a finite number",
    "if a < 0:\n    n = 1\nreturn n": "before it is set",
    "return Counter(1).missing": "no attribute missing",
    "return [1].size": "no attribute size",
    "t = (a, b)\nt[0] = 1": "setting an item of this tuple",
    "SEEN.append(1)": "users share",
    "Counter.step = 5": "users share",
    "global LEVELS\nLEVELS = 1": "`global`",
    "g = evens(5)\nreturn sum(g) + sum(g)": "generator",
    "return [n for n in {a, b}]": "a loop over a set",
    "d = {1: 1}\nfor key in d:\n    d[a] = 2": "gains or loses",
    "try:\n    return 1 // (a - 5)\nexcept ZeroDivisionError:\n    return 0": "divided by zero",
    "return factorial(a)": "calls itself",
    "print(a)": "print()",
    "return len(f'{a}')": "f-string",
    "return round(x, -2)": "round()",
    "return TWICE[0] is TWICE[1]": "`is`",
    "return 1 if Never(a) else 0": "Never()",
    "return Contrary() != Contrary()": "`Contrary == Contrary`",
    "return Doubled(x).level": "setting Doubled.level",
    "return {WHOLE: 1}[WHOLE]": "keys of a dict",
    "word = ''\nfor n in range(a):\n    word += 'up' if n > b else 'down'": "`str + str`",
    "return statistics.mean([x, y])": "fmean() is",
    "return sorted([x, math.nan])": "NaN",
    "p, q = [a, b, a]": "2 values",
    "assert a < 0": "exception",
    "import random\nreturn random.random()": "`import`",
    "return [lambda: a + b][0]()": "kept for later",
    "rows = defaultdict(lambda: a)\na += 1\nreturn rows[0]": "kept for later",
    "return not Contrary()": "negative",
    "return [n for n in Contrary()]": "no generator",
    "return len(dict(Contrary()))": "no dict",
    "return isinstance(WHOLE, Sized)": "ordinary classes",
    "return isinstance(zip([], []), zip)": "type of an iterator",
    "n, *rest = [a, b, a]": "on the left",
    "return Counter(1).__total": "_total would be",
    "return math.hypot(x, y)": "math.hypot()",
    "return statistics.pstdev([x, y])": "inside statistics.pstdev()",
}


def test_what_python_would_do_otherwise_gives_up_and_names_its_line(tmp_path):
    snippets = Snippets(tmp_path, list(LEFT_TO_THE_INTERPRETER), SHARED)
    lines = (tmp_path / "snippets.py").read_text().splitlines()
    for index, (body, reason) in enumerate(LEFT_TO_THE_INTERPRETER.items()):
        file, line, said = snippets.compiled(index, 5, 2, 0.7, 0.2)
        assert reason in said, body
        assert file == str(tmp_path / "snippets.py")
        assert lines[line - 1].strip() in body or "factorial" in body


ITERATORS = ["iter(c)", "enumerate(c)", "zip(c, [1])", "map(abs, c)", "filter(None, c)", "(n for n in c)"]
ITERATORS += ["itertools.accumulate(c)", "itertools.pairwise(c)"]
BY_INDEX = ["reversed(c)", "zip([1], c)", "zip([1], [2], c)", "map(max, [1], c)"]
RAISES_IF_A = {
    "no iterable": [
        f"c = 5 if a else [5]\nreturn list({iterator})"
        for iterator in ("zip([], c)", "zip([], [], c)", "map(max, [], c)")
    ]
    + [f"c = 5 if a else [5]\nunused = {iterator}" for iterator in ITERATORS],
    # Python 3.15's tuple() does not ask for the length.
    "a negative length": [f"c = Shelf([1, 2], 2 - 3 * a)\nreturn {use}" for use in ("list(c)", "sorted(c)", "[0, *c]")],
    "a dict that grows": [
        f"c = {{1: 2}}\nlater = {iterator}\nc[1 + a] = 3\nreturn list(later)"
        for iterator in (*ITERATORS, "iter(c.items())", "iter(c.values())", "iter(Shelf(c, 1))")
    ],
    "a deque that changes": [
        f"c = deque([1])\nlater = {iterator}\nif a:\n    c.append(2)\nreturn list(later)"
        for iterator in ("iter(c)", *BY_INDEX)
    ]
    + [
        "c = deque([1] * a)\nlater = zip([], c, strict=True)\nif a:\n    c.pop()\nreturn list(later)",
        "c = deque([1, 2])\nfor _ in zip([1, 2], c):\n    c.extend([3] * a)",
        "c = deque([1, 2])\nfor _ in reversed(c):\n    c.extend([3] * a)",
    ],
}


@pytest.mark.parametrize("fault", RAISES_IF_A)
def test_an_iterator_gives_up_only_where_python_raises(tmp_path, fault):
    snippets = Snippets(tmp_path, RAISES_IF_A[fault], SHARED)
    for index, body in enumerate(snippets.bodies):
        assert isinstance(snippets.interpreted(index, 1, 0, 0.0, 0.0), Exception), body
        assert not snippets.agree(index, 1, 0, 0.0, 0.0), body
        assert snippets.agree(index, 0, 0, 0.0, 0.0), body


def test_an_exception_in_the_translator_is_called_a_fault(tmp_path):
    shared = "class Faulty(enum.Enum):\n    ONE = 1\n    size = property(lambda self: 1 / 0)"
    with pytest.raises(CannotCompileError, match=r"ZeroDivisionError.*a fault in bandshare"):
        Snippets(tmp_path, ["return Faulty.ONE.size"], shared)


def test_a_translation_that_llvm_refuses_is_called_a_fault():
    with pytest.raises(CannotCompileError, match="a fault in bandshare"):
        load(Program(zlib.compress(b"nonsense"), ()))


def generated(rng, depth):
    """An expression in which whole numbers, floats, truth values and lists mix freely."""
    if not depth:
        return rng.choice(["a", "b", "x", "y", "n", "n", "2", "0.5", "True", "v[-1]", "len(v)"])
    form = rng.choice(
        [f"({{}} {sign} {{}})" for sign in (*OPERATORS, "+", "-", "*", "and", "or")]
        + [
            "({} if {} else {})",
            "min({}, {})",
            "abs({})",
            "int({})",
            "(not {})",
            "v[int({}) % len(v)]",
            "max(v)",
            "-{}",
        ]
    )
    return form.format(*(generated(rng, rng.randrange(depth)) for _ in range(3)))


def test_generated_loops_agree(tmp_path):
    rng, bodies = Random(2), []
    steps = [
        "n = {}",
        "x = {}",
        "a += {}",
        "v.append({})",
        "v[0] = {}",
        "v = [n, {}]",
        "if {}: break",
        "if {}: continue",
    ]
    for _ in range(16):
        loop = "".join(f"    {rng.choice(steps).format(generated(rng, 2))}\n" for _ in range(4))
        bodies.append(f"n, v = 0, [1]\nfor _ in range(4):\n{loop}return n, a, x, v")
    snippets = Snippets(tmp_path, bodies)
    inputs = [(rng.randrange(-5, 9), rng.randrange(-5, 9), rng.uniform(-3, 3), rng.random()) for _ in range(30)]
    assert sum(snippets.agree(index, *each) for index in range(len(bodies)) for each in inputs) > 300
