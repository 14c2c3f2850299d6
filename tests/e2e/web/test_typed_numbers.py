"""Numbers as people type and paste them."""

import pytest

READ = """async (text) => {
    const {readNumbers} = await import("/web/workbench/numbers.js");
    const field = Object.assign(document.createElement("textarea"), {value: text});
    try {
        const {values, isScalar} = readNumbers(field.value);
        return isScalar ? String(values[0]) : values.map(String);
    } catch (error) {
        return {error: error.message};
    }
}"""


@pytest.fixture(scope="module")
def read(browser, daemon):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{daemon.url}/healthz")
        yield lambda text: page.evaluate(READ, text)


@pytest.mark.parametrize(
    "text",
    [
        "1.5, -2, 30",
        "1.5,-2,30",
        "1.5 -2 30",
        "1.5; -2;30",
        "1.5\t-2\t30\r\n",
        "1.5 , -2 ,\t30,",
        "[1.5,-2,30]",
        "[ 1.5 -2.  30. ]",
        "(1.5, -2, 30)",
        "[\n  1.5,\n  -2,\n  30\n]\n",
        "1.5, -2,\n30",
        "1.5\n-2\n30",
        "1.5\r\n-2\r\n30\r\n\r\n",
        "1.5\r-2\r30",
        "\n1.5, -2, 30\n\t",
        "\nprice\n1.5\n-2\n30",
        "[\n\t1.5,\n\t-2,\n\t30\n]",
        "price;\n1.5;\n-2;\n30;\n",
        "\ufeff1.5\n \u22122\u00a0\n+30",
        '"1.5"\n"-2"\n"30"',
        "1.50E+00\n-2.0\n3e1",
        "Sensor 1, in °C\n1.5\n-2\n30",
        '"Größe"\n1.5\n-2\n30',
        "1.5,\u00a0-2,\u00a030",
    ],
)
def test_each_spelling_gives_the_same_numbers(read, text):
    assert list(map(float, read(text))) == [1.5, -2, 30]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("", []),
        ("[]", []),
        (" 2.5\n", "2.5"),
        ("[2.5]", ["2.5"]),
        ("TRUE\nFalse", ["true", "false"]),
        ("true, false,\ntrue", ["true", "false", "true"]),
        ("k\n2.5", ["2.5"]),
        ("[1,5]", ["1", "5"]),
        ("1,2,3", ["1", "2", "3"]),
        ("[100 200 300]", ["100", "200", "300"]),
        ("10 20 300", ["10", "20", "300"]),
        ("9007199254740993, -0", ["9007199254740993", "-0"]),
        ("nan\n-inf\n+Infinity", ["NaN", "-Infinity", "Infinity"]),
    ],
)
def test_what_is_read(read, text, values):
    assert read(text) == values


@pytest.mark.parametrize(
    ("text", "says"),
    [
        *[
            (text, "is ambiguous")
            for text in [
                "1,5",
                "-0,5",
                "1,5 2,5",
                "1,5; 2,5",
                "1,5, 2,5",
                "1,5\t2,5",
                "1\n2,5",
                '"1,5"\n"2,5"',
                "1,5E+03\n2",
                "1,234",
                "1,234.5",
                "1.234,5",
                "1,234,567",
                "12,34,567",
                "1,000,2,000",
                "1,5,\n2,5,",
                "[1,5 2,5]",
                "[1,5\n2,5]",
                "1 000",
                "12 345.5",
                "1 500; 2 500",
                "1 500\t2 500",
                "[1 500, 2 750.25]",
                "[1,5, 2,5]",
                "(1,5, 2,5)",
                "[1,234.50, 2,345.75]",
                "1\u00a0234",
                "12\u202f345.5",
            ]
        ],
        ("1\n\n3", "Line 2 is empty"),
        ("1,,3", "place empty"),
        ("\n1\n2", "Line 1 is empty"),
        ("\t1\t2", "empty cell"),
        ("1\t\n\t2\n3\t", "Line 2 starts with an empty cell"),
        ("1\t\t3", "place empty"),
        ("1\t2\n3\t4", "Line 1: “1\t2” has several numbers"),
        ("1 234\n5", "separator"),
        ("a,b\n1.5,2", "one column"),
        ("N/A\n1", "“N/A” is not a number"),
        ("#DIV/0!\n1", "Line 1"),
        ("1O\n2", "“1O” is not"),
        ("1\nabc", "Line 2"),
        ("50%", "not a number"),
        ("$5", "not a number"),
        ("(5)", "not a number"),
        ("0x10", "not a number"),
        ("[1 2 ... 9]", "“...” is not"),
        ("[[1, 2], [3, 4]]", "not a number"),
        ("1.234.567", "not a number"),
    ],
)
def test_what_is_doubtful_gets_a_message(read, text, says):
    assert says in read(text)["error"]


def test_the_limit_on_typed_text(read):
    line = "1." + "2" * 97 + "\n"
    assert len(read(line * 20_000)) == 20_000
    assert "2 million characters" in read(line * 20_001)["error"]
