"""A command's messages name its flags, not Python's keywords."""

from pathlib import Path

import pytest

TIMED = "from,to,time,capacity,toll\n1,2,1,100,3\n"


@pytest.mark.parametrize(
    ("links", "options", "message"),
    [
        ("from,to,length,speed,capacity\n1,2,1,50,100\n", "", "Set --length-unit to"),
        ("start,to,time,capacity\n1,2,1,100\n", "", "with --column from=NAME"),
        ("from,to,time,capacity\n1,2,1,\n", "", "give --default"),
        ('from,to,time,capacity\n1,2,1,"1,800"\n', "", "Set --decimal to"),
        (TIMED + "3,2,1,100,0\n", "--demand back.csv", "with --drop-unreachable.\n"),
        (TIMED, "--toll 1=2", "Set --toll-factor,"),
        (TIMED, "--minor-capacity 2", "--minor-capacity is for --cost priority"),
        ("from,to,time,capacity,cap_pm\n1,2,1,9,8\n", "", "--column capacity=cap_pm, or leave"),
        ("from,to,time,capacity,cap_pm\n1,2,1,9,8\n", "", "with --ignore links.cap_pm."),
        ("from,to,time,capacity\n1,2,1,0.01\n", "", "set --allow-overload if"),
        (TIMED, "--column from=toll_factor", "no column 'toll_factor'"),
        (TIMED, "--demand toll_factor.csv", "toll_factor.csv"),
        (TIMED, "", "unless --toll-factor is set"),
        (TIMED + "2,1,1,100,0\n", "", "unless --no-through-zones is given"),
    ],
)
def test_messages_name_flags(nashflow, links, options, message):
    Path("links.csv").write_text(links)
    Path("od.csv").write_text("o,d,trips\n1,2,10\n")
    if "back.csv" in options:
        Path("back.csv").write_text("o,d,trips\n1,2,10\n2,1,10\n")
    _, out, err = nashflow("assign", "links.csv", *options.split())
    assert message in out + err


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("assign", "summary.json report.html"),
        ("compare --growth 2", "summary.json report.html"),
        ("check flows.csv", "check.json"),
    ],
)
def test_written_notes_name_flags(nashflow, command, files):
    Path("links.csv").write_text(TIMED)
    Path("od.csv").write_text("o,d,trips\n1,2,10\n")
    Path("flows.csv").write_text("from,to,flow\n1,2,10\n")
    name, *options = command.split()
    assert nashflow(name, "links.csv", *options, "--out", "out")[0] == 0
    for file in files.split():
        assert "unless --toll-factor is set" in Path("out", file).read_text()
