import ast

from docs.reference import PAGE, definitions, is_public, page


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run `make docs`."


def test_all_that_the_reference_shows_is_explained():
    bare = []
    for each in definitions():
        if not isinstance(each.node, ast.ClassDef | ast.FunctionDef):
            bare += [each.name] * ("# " not in each.stub())
            continue
        methods = [n for n in each.node.body if isinstance(n, ast.FunctionDef) and is_public(n)]
        shown = [each.node, *(method for method in methods if method.name != "__init__")]
        bare += [f"{each.name}: {node.name}" for node in shown if not ast.get_docstring(node)]
    assert bare == []


def test_a_stub_keeps_comments_and_docstrings_and_drops_code():
    stubs = {each.name: each.stub() for each in definitions()}
    assert "scores: Tensor  # (B, R) in [0, 1]" in stubs["Regions"]
    assert stubs["take"].endswith('giving (B, ..., C)."""')
    assert "def fit(" in stubs["LinearSvm"]
    assert "_solve" not in stubs["LinearSvm"]
