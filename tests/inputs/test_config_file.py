import pytest

from latentd import UserError
from latentd.cli.main import main
from latentd.inputs.config_file import read_config, save_binding
from tests.support.rig import run

CLEAN = """\
# My set
block-size = 256  # the old laptop

[[map]]
# The big knob
from = "cc 21"  # top left
to = "glide"
range = [0, 2]  # longer gets muddy
relative = "offset-64"

# The end
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "config.toml").write_text(CLEAN)
    return tmp_path / "config.toml"


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + CLEAN.replace("\n", "\r\n"), CLEAN.upper(), CLEAN.replace("k-s", "k_s").replace("cc ", "CC")],
)
def test_a_config_as_people_save_it_is_the_clean_one(file, text):
    clean = read_config(file)
    file.write_bytes(text.encode())
    assert read_config(file) == clean
    save_binding(file, {"from": "cc 21", "to": "y"})
    assert [str(each.target) for each in read_config(file).bindings] == ["y"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("block-size", "blok-size", "no key 'blok-size'; did you mean block-size?"),
        ("256", "2.5", "block-size: '2.5' is not a valid integer"),
        ("256", "True", "line 2"),
        ("range", "rnage", "on line 4: there is no key 'rnage'; did you mean range?"),
        ('"glide"', '"gilde"', "did you mean glide?"),
        ("cc 21", "cc 200", "cc takes a number from 0 to 119"),
        ("[0, 2]", "[0, 9]", "range must lie within 0 to 4"),
        ("[0, 2]", "[nan, 2]", "range must be as in"),
        ("offset-64", "offset", "did you mean offset-"),
        ("[[map]]", "[map]", "in two brackets"),
        ("256", "[" * 100_000, "not valid TOML"),
        ("# The end", "#" * 300_000, "over the limit of 256 kB"),
        ("# The end", '[[map]]\nfrom = "note 0-127"\nto = "region 1"\n' * 9, "limit of 1024 mappings"),
    ],
    ids=lambda value: value[:12],
)
def test_a_mistake_is_one_line_that_names_the_key(file, capsys, monkeypatch, old, new, said):
    monkeypatch.setattr("latentd.daemon.control.serve", None)
    file.write_text(CLEAN.replace(old, new))
    assert main(["--config", str(file)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line


def test_a_home_that_is_nobodys_is_just_a_name(file):
    file.write_text('model = "~nobody-here"\nosc-port = 0\nhttp-port = 0')
    result = run("--config", file)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "there is no model" in result.stderr


def test_saving_keeps_comments_line_ends_links_and_permissions(file, tmp_path):
    file.write_bytes(CLEAN.replace("\n", "\r\n").encode())
    file.chmod(0o600)
    (link := tmp_path / "link.toml").symlink_to(file)
    save_binding(link, {"from": "cc 21", "to": "x", "channel": 1})
    save_binding(link, {"from": '/odd"\\name', "to": "gain"})
    text = file.read_bytes().decode()
    assert all(line[line.index("#") :] in text for line in CLEAN.splitlines() if "#" in line)
    assert text.count("\n") == text.count("\r\n")
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o600)
    first, second = read_config(file).bindings
    assert (str(first.target), first.range, first.relative) == ("x", None, "offset-64")
    assert second.source.kind == '/odd"\\name'


def test_saving_leaves_the_mapping_of_another_port(file):
    file.write_text(CLEAN.replace("to =", 'port = "nano"\nto ='))
    save_binding(file, {"from": "cc 21", "to": "gain"}, "MiniLab")
    assert [(each.port, str(each.target)) for each in read_config(file).bindings] == [
        ("nano", "glide"),
        ("", "gain"),
    ]


def test_a_config_with_a_mistake_is_not_written_over(file):
    file.write_text(broken := CLEAN.replace("256", ""))
    with pytest.raises(UserError):
        save_binding(file, {"from": "cc 1", "to": "x"})
    assert file.read_text() == broken


def test_a_windows_path_in_double_quotes_says_how_to_write_it(tmp_path):
    (tmp_path / "a.toml").write_text(r'model-dir = "C:\Users\me"')
    with pytest.raises(UserError, match="single quotes"):
        read_config(tmp_path / "a.toml")
