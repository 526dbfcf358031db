"""JUnit XML: a test case for each gate."""

from collections.abc import Iterator
from xml.etree import ElementTree

from evalcli.report.screen import Screen
from evalcli.report.terminal import terminal_text
from evalcli.report.views import blocks_of, gate_line
from evalcli.results import Result
from evalcli.text import visible


def junit_text(result: Result) -> Iterator[str]:
    counts = {
        "tests": str(len(result.gates) or 1),
        "failures": str(sum(not gate.passed for gate in result.gates)),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=visible(f"evalcli {result.command} {result.source}"))
    if not result.gates:
        # Jenkins fails a build whose report has no test.
        ElementTree.SubElement(suite, "testcase", classname=f"evalcli.{result.command}", name="ran to its end")
    for gate in result.gates:
        name = visible(f"{gate.model}: {gate.rule}" if gate.model else gate.rule)
        case = ElementTree.SubElement(suite, "testcase", classname=f"evalcli.{result.command}", name=name)
        if not gate.passed:
            ElementTree.SubElement(case, "failure", message=visible(gate_line(gate))).text = visible(gate_line(gate))
    ElementTree.SubElement(suite, "system-out").text = terminal_text(blocks_of(result), Screen())
    ElementTree.indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
