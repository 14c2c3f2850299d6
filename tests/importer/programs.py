"""Has R and LibreOffice Calc save a frame as text, as their users would."""

import json
import os
import shutil
import subprocess
from xml.sax.saxutils import escape

import pandas as pd
import pytest


def run(program, *arguments, folder, locale="C"):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}")
    # With a home of its own, it reads nobody's settings and joins no Calc that is running.
    variables = {"PATH": os.environ["PATH"], "HOME": folder, "LC_ALL": f"{locale}.UTF-8"}
    subprocess.run([program, *arguments], cwd=folder, env=variables, timeout=300, check=True)


def r_vector(column):
    def spell(value):
        if pd.isna(value):
            return "NA"
        if isinstance(value, str):
            return f'r"({value})"'
        return str(value.timestamp() if isinstance(value, pd.Timestamp) else value).upper()

    vector = "c(" + ",\n".join(map(spell, column.tolist())) + ")"
    return f'.POSIXct({vector}, "UTC")' if column.dtype.kind == "M" else vector


def save_with_r(frame, call, path):
    """`call` is R's code to save `frame` at `path`."""
    columns = ",\n".join(f"`{name}` = {r_vector(frame[name])}" for name in frame)
    script = f'frame <- data.frame({columns}, check.names = FALSE)\npath <- "{path.name}"\n'
    path.with_name("save.R").write_text(script + call, "utf-8")
    run("Rscript", "--vanilla", "--default-packages=utils", "save.R", folder=path.parent)


# No format names a language, so Calc takes the marks, words and order of dates from its locale.
SHEET = """<?xml version="1.0" encoding="UTF-8"?>
<office:document office:mimetype="application/vnd.oasis.opendocument.spreadsheet"
    xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
    xmlns:number="urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0"
    xmlns:style="urn:oasis:names:tc:opendocument:xmlns:style:1.0"
    xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
    xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0">
  <office:automatic-styles>
    <number:number-style style:name="grouped">
      <number:number number:decimal-places="2" number:min-integer-digits="1"
          number:grouping="true"/>
    </number:number-style>
    <number:date-style style:name="seconds" number:automatic-order="true">
      <number:month number:style="long"/><number:text>/</number:text>
      <number:day number:style="long"/><number:text>/</number:text>
      <number:year number:style="long"/><number:text> </number:text>
      <number:hours number:style="long"/><number:text>:</number:text>
      <number:minutes number:style="long"/><number:text>:</number:text>
      <number:seconds number:style="long"/>
    </number:date-style>
    <number:boolean-style style:name="word"><number:boolean/></number:boolean-style>
    <style:style style:name="truth" style:family="table-cell" style:data-style-name="word"/>
    <style:style style:name="amount" style:family="table-cell" style:data-style-name="grouped"/>
    <style:style style:name="time" style:family="table-cell" style:data-style-name="seconds"/>
  </office:automatic-styles>
  <office:body><office:spreadsheet><table:table>{}</table:table></office:spreadsheet></office:body>
</office:document>"""


def sheet_cell(value, is_report):
    def cell(kind, attributes, content=""):
        start = f'table:table-cell office:value-type="{kind}" {attributes}'
        return f"<{start}>{content}</table:table-cell>"

    if pd.isna(value):
        return "<table:table-cell/>"
    if isinstance(value, str):
        lines = escape(value).split("\n")
        return cell("string", "", "".join(f"<text:p>{line}</text:p>" for line in lines))
    if isinstance(value, bool):
        return cell(
            "boolean", f'office:boolean-value="{json.dumps(value)}" table:style-name="truth"'
        )
    if isinstance(value, pd.Timestamp):
        return cell("date", f'office:date-value="{value.isoformat()}" table:style-name="time"')
    style = 'table:style-name="amount"' if is_report and isinstance(value, float) else ""
    return cell("float", f'office:value="{value}" {style}')


def save_with_calc(frame, locale, separator, encoding, path, title=()):
    """A sheet with a title is a report, which also has marks between thousands."""
    rows = [*([line] for line in title), list(frame), *frame.astype(object).to_numpy().tolist()]
    cells = ("".join(sheet_cell(value, bool(title)) for value in row) for row in rows)
    sheet = SHEET.format("".join(f"<table:table-row>{row}</table:table-row>" for row in cells))
    source = path.with_suffix(".fods")
    source.write_text(sheet, "utf-8")
    options = ord(separator), ord('"'), {"windows-1252": 1, "utf-16": 65535, "utf-8": 76}[encoding]
    target = "csv:Text - txt - csv (StarCalc):{},{},{}".format(*options)
    run("soffice", "--headless", "--convert-to", target, source, folder=path.parent, locale=locale)
    path.with_suffix(".csv").rename(path)
