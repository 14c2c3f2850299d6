"""Random expressions, and NumPy's value for them."""

import numpy as np

ELEMENTWISE = [
    "where",
    "minimum",
    "maximum",
    "clip",
    "abs",
    "sqrt",
    "exp",
    "log",
    "sin",
    "cos",
    "tanh",
    "floor",
    "ceil",
    "round",
    "isnan",
]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


def numpy_value(expr, dtype, **vectors):
    """Python reads the text, so its precedence is the reference too. Each comparison comes wrapped
    in number(), since NumPy's booleans do no arithmetic."""
    names = {name: getattr(np, name) for name in ELEMENTWISE}
    names |= {
        "number": lambda flags: flags.astype(dtype),
        "isnan": lambda x: np.isnan(x).astype(dtype),
        "where": lambda test, x, y: np.where(test, *(np.asarray(each, dtype) for each in (x, y))),
        "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
        **{name: getattr(np, name) for name in ["min", "max", "sum", "dot", "arange"]},
    }
    with np.errstate(all="ignore"):
        return np.asarray(eval(expr, names | vectors))


def for_gpuserve(expr):
    return expr.replace("number(", "(")


def random_vector_expr(generator, dtype, depth):
    """Only of exact operations. Adding 0 hides which of two zeros minimum or maximum chose."""

    def vector():
        return random_vector_expr(generator, dtype, depth - generator.choice([1, 1, 2]))

    def either():
        if generator.random() < 0.7:
            return vector()
        if generator.random() < 0.2:
            return f"({generator.choice(['min', 'max'])}({generator.choice('abc')}) + 0)"
        return generator.choice(["0", "1", "-1", "7", "-3", "2"] + is_real * ["0.1", "-2.5e3"])

    def operator():
        return generator.choice(["+", "-", "*", "+", "-", "*", "//", "%"] + is_real * ["/", "/"])

    def pair():
        return generator.sample([vector(), either()], 2)

    is_real = dtype.startswith("float")
    if depth <= 0:
        return generator.choice("abc")
    functions = ["abs", "-", "floor", "ceil", "round", "isnan"] + is_real * ["sqrt"]
    forms = [
        *4 * [lambda: "({})".format(f" {operator()} ".join(pair()))],
        lambda: f"({vector()} {operator()} {vector()} {operator()} {vector()})",
        lambda: f"number({generator.choice(COMPARISONS).join(pair())})",
        lambda: f"{generator.choice(functions)}({vector()})",
        lambda: f"{vector()}**2 * 1",
        lambda: f"({generator.choice(['minimum', 'maximum'])}({', '.join(pair())}) + 0)",
        lambda: f"(clip({vector()}, {either()}, {either()}) + 0)",
        lambda: f"where({vector()}, {either()}, {either()})",
    ]
    return generator.choice(forms)()


def random_nested_expr(generator, depth):
    def vector():
        return random_nested_expr(generator, depth - 1)

    def scalar():
        if generator.random() < 0.2:
            return f"dot({vector()}, arange(3001))"
        return f"{generator.choice(['sum', 'min', 'max'])}({vector()})"

    if depth == 0:
        return random_vector_expr(generator, "int64", generator.randrange(2))
    first, second = generator.choices(["+", "-", "*", "//", "%"], k=2)
    return f"({vector()} {first} ({scalar()} {second} {generator.choice([scalar, lambda: 7])()}))"
