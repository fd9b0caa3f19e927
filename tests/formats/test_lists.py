import random

import networkx as nx
import numpy as np
import pytest

from incidence import InputError, System, load, save
from incidence.formats import InputWarning
from incidence.formats import rows as splitting
from incidence.formats.numbering import code_fields, decoded
from incidence.formats.rows import split_rows
from tests.formats.samples import weights_of

pytestmark = pytest.mark.filterwarnings("error::incidence.formats.InputWarning")

CLEAN = System(4, [(1, 2), (2, 3, 4), (4,), (1, 4)], weights=[2, 1, 1, 1])


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3 4\n4\n1 4\n2 1",
        "\ufeff1,2\r\n2,3,4\r\n4\r\n1,4\r\n1,2\r\n",
        "1\t2\r2\t3\t4\r4\r1\t4\r1\t2\r",
        "# a, b; c\n\n1;2; # twice\n2;3;4;\n;;\n4;;\n 1 ; 4\n1;2\n",
        "  1   2 ;\n2 3 4;\n4;\n1 4;\n1 2;\n",
        "1, 2,\n2,\t3, 4\n4\n1, 4\n1, 2\n",
        "1|2\n2|3|4\n4\n1|4\n1|2\n",
        "1\t2\n2 3 4\n4\n1 \t4\n1\t2\n",
        'sep=;\n"1";"2"\n"2";"3";"4"\n"4";"";""\n1;4\n1;2\n',
        "1,2,\n2,3,4.0\n4,,\n1,4.000e+00\n+1,02\n",
        "Source,TARGET\n1,2\n2,3,4\n4\nSource,TARGET\n1,4\n1,2\n",
        "v1 v2 v3\n1 2\n2 3 4\n4\n1 4\n1 2\n",
        "Node 1;Node 2;Node 3;Weight\n1;2;;2\n2;3;4;1\n4;;;1\n1;4;;1.0\n",
        "weight vertex vertex vertex\n2 1 2\n1 2 3 4\n1 4\n1 1 4\n",
        '"","V1","V2","V3"\n"1",1,2,\n"2",2,3,4\n"3",4,,\n"4",1,4,\n"5",1,2,\n',
        "1 2 {'weight': 2, 'color': '#f00'} # note\n2 3 4 {}\n4 4 {}\n1 4 {'a': {'weight': 5}}\n",
        "1 2 {'a': 0.5, 'weight': 2.0}\n2 3 4 {'myweight': 7}\n4 {'a': 'weight'}\n1 4 {}\n",
        "Knoten 1;Knoten 2;Knoten 3;Gewicht\n1;2;;2,0\n2;3;4;1,0\n4;;;1,0\n1;4;;1,0\n",
        "1,2,{'weight': np.float64(2.0), 'x': [1, 2]}\n2,3,4\n4\n1,4,{}\n",
    ],
)
def test_files_as_saved(read, text):
    assert read(text, "csv", 4) == CLEAN


def test_every_bare_field_is_a_vertex(read):
    assert read("1 2 3\n", "txt", 4).edges == ((1, 2, 3),)
    assert read("1 2 3\n", "txt", 4, format="weighted-edgelist").weights.tolist() == [3]
    assert read("1 2\n2 a\n", "txt", 3).vertices == ("1", "2", "a")
    assert read("1_0 2\n2 3\n", "txt", 3).vertices == ("1_0", "2", "3")
    assert read("New York,Oslo\nOslo,Rome\n", "csv", 3).vertices == ("New York", "Oslo", "Rome")
    assert read("New York\tOslo\nOslo\tRome\n", "tsv", 3).n_vertices == 3


@pytest.mark.parametrize(
    "text",
    ["v1\nv2\nv1 v3\n", "v1 v2\nv3 v4\n", "u v\nv w\n", "ada emmy {}\neva bo {}\n", "8 9\n0 1"],
)
def test_a_first_row_like_the_others_is_data(read, text):
    assert read(text, "txt", 3).n_edges == len(text.splitlines())


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("left right", "0 1\n1 2\n"),
        ("left right", "a b\nb c\n"),
        ("My graph", "ada emmy\nemmy sofia\n"),
        ("Example 2", "0 1\n1 2\n"),
        ("0 1", "a b\nb c\n"),
        ("u v", "a b\nb c\n"),
        ("start end", "start a\na end\n"),
    ],
)
def test_a_doubtful_first_row_is_refused_until_settled(read, refusal, first, rest):
    text = f"{first}\n{rest}"
    message = refusal(text, "txt", 3)
    assert message.startswith("line 1: ")
    assert "--header" in message
    assert "--no-header" in message
    assert read(text, "txt", 3, header=True) == read(rest, "txt", 3, header=False)
    assert read(text, "txt", 3, header=False).edges[0] == tuple(first.split())


@pytest.mark.parametrize(
    "text", ["left,right\nada,emmy\nemmy,sofia\n", "Ring\nAda,Emmy\n", "0,1\n0,2\n1,2\n"]
)
@pytest.mark.parametrize("extension", ["csv", "txt"])
def test_a_hyperedge_that_may_be_a_header_is_not_kept_in_silence(read, tmp_path, text, extension):
    with pytest.warns(InputWarning, match=r"input\.csv: line 1: .* read as a hyperedge.*--header"):
        system = read(text, "csv", 3)
    assert system.n_edges == text.count("\n")
    assert read(text, "csv", 3, header=False) == system
    assert read(text, "csv", 3, header=True).edges == system.edges[1:]
    save(system, path := tmp_path / f"saved.{extension}")
    assert load(path, 3) == system
    if extension == "txt" and not system.edges_by_size.get(1):
        assert nx.read_edgelist(path).number_of_edges() == system.n_edges


@pytest.mark.parametrize(
    "rows",
    [
        "von nach/nach bonn",
        "comment node/node 2",
        "w,knoten,note/Bob,Eve,w",
        "edge,node/edge,b/b,a",
        "anzahl/bob/anzahl ada",
        "c d/v1 von/d b/c a",
        "0,1/3,4/2,3/4,0/3/1,3",
        "a b 10/b c d/c d a",
        *(f"# metadata: {{}}/{rows}" for rows in ("von nach/ada emmy", "a b/b/sum", "a b 1/b c 2")),
    ],
)
def test_lists_as_the_first_release_wrote_them(read, rows):
    lines = rows.split("/")
    edges = [line.replace(",", " ").split() for line in lines if line[0] != "#"]
    assert [list(map(str, edge)) for edge in read("\n".join(lines), "txt", 4).edges] == edges


@pytest.mark.parametrize("name", ["e{}", "Edge_{}", "{}."])
@pytest.mark.parametrize("extension", ["txt", "csv"])
def test_names_of_rows_are_no_vertices(read, refusal, tmp_path, name, extension):
    text = f"{name.format(1)} a b\n{name.format(2)} b c\n"
    assert "may name the row" in refusal(text, "txt", 4)
    assert read(f"edge vertex vertex\n{text}", "txt", 4).edges == (("a", "b"), ("b", "c"))
    save(literal := read(text, "txt", 4, header=False), path := tmp_path / f"saved.{extension}")
    assert load(path, 4) == literal


def test_weights_under_two_headings_make_no_row_numbers(read):
    path = System(4, [(0, 1), (1, 2)], weights=[2, 3])
    assert read("source target\n0 1 2\n1 2 3\n", "weighted.edgelist", 4) == path
    assert read("source target\n0 1 {'weight': 2}\n1 2 {'weight': 3}\n", "txt", 4) == path


def test_comments_that_cut_no_label(read):
    text = 'a 2#note\n"C#" a # b#c\n2 "C#" {"x": "y#z"}#note\n'
    assert read(text, "txt", 3).edges == (("a", "2"), ("C#", "a"), ("2", "C#"))


def test_german_headers(read, refusal):
    path = System(3, [("Bonn", "Kiel"), ("Kiel", "Ulm")])
    assert read("Von;Nach\nBonn;Kiel\nKiel;Ulm\n", "csv", 3) == path
    assert read("von,nach\nBonn,Kiel\nvon,nach\nKiel,Ulm\n", "csv", 3) == path
    assert "--header" in refusal("Von,Nach\nBonn,Kiel\nKiel,Ulm\n", "csv", 3)
    assert "--header" in refusal("Von,Nach\nBonn,Kiel\nVon,Nach\nKiel,Ulm\n", "csv", 3)


def test_titles_above_a_header(read, refusal):
    text = "My graph, 2nd try\nExported today\n\nfrom;to;weight\n0;1;2\n1;2;1\n"
    assert "--header" in refusal(text, "csv", 3)
    assert read(text, "csv", 3, header=True) == System(3, [(0, 1), (1, 2)], weights=[2, 1])
    assert "line 2: this too" in refusal("Title\nleft right\n0 1\n", "txt", 3, header=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# only this\n", "it holds no hyperedge"),
        ("0 1\n\n1 2 3\n", "line 3: it has 3 vertices, and d = 3 allows at most 2; if the last"),
        ("a b\n# note\nb b\n", "line 3: vertex 'b' is repeated"),
        ("from,to,weight\n0,1,1\n1,2,0\n", "line 3: the weight 0 is not a whole number"),
        ("from,to,weight\n0,1,2.5\n", "line 2: the weight 2.5 is not"),
        ("from,to,weight\n0,1,1e999\n", "line 2: the weight inf is not"),
        ("from,to,weight\n0,1,two\n", "line 2: the weight 'two' is not"),
        ("from,to,weight\n0,1,1\n1,2\n", "line 3: it has no weight in column 3"),
        ("from,to,weight\n0,1,2,5\n", "line 2: it has 4 fields, and the header 3"),
        ("source,target,length\n0,1,5\n", "line 1: the column 'length' is not known"),
        ("Node ID,Edge ID\n1,0\n2,0\n", "line 1: each row is one vertex of an edge"),
        ("a b\nb c\n% note\n", "line 3: '%' may start a comment"),
        ("a b 2\nb c 1\n", "line 1: only last fields are numbers"),
        ("0 1 1\n1 0 1\n1 1 0\n", "a matrix of 0 and 1"),
        ("0,0,1\n1,0,2\n2,1,2\n", "if the first column numbers the rows"),
        ("von,nach,anzahl\na,b,1\nb,c,2\nSumme,,3\n", "line 4: 'Summe' may head"),
        ("from,to,weight\na,b,1\na Total,,1\nb,c,2\n", "line 3: 'a Total' may head"),
        ("1 2\n2 3\n1 3\nEND\n", "line 4: 'END' may head"),
        ("1 2\n2 3\n...\n8 9\n", "line 3: '...' is no vertex"),
        ("*Vertices 3\n*Edges\n1 2\n2 3\n1 3\n", "Pajek"),
        ("c a path\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("from,to,weight\na,b,1\nb,c,2\nTotal,,3\n", "line 4: 'Total' may head a row of sums"),
        ("0,1\n7,4\n0,4\n1,7\n", "column numbers"),
        ("a b\nb#1 b#2\n", "line 2: a comment would start at '#1 b#2'"),
        ("source,target\nAtom #1,Atom #2\n", "line 2: a comment would start at '#1,Atom #2'"),
        ("source,target\n#1,#2\na,b\n", "line 2: a comment would start"),
        ("source,target\na,b\na,#x\n", "line 3: a comment would start"),
        ("1 2\n\ufeff2 3\n", "line 2: '\\ufeff2' looks like '2'"),
        ("a b\n'b' a\n", "looks like 'b'"),
        ("a b\nb 'New York'\n", "opens a quotation"),
        ("a b\nb a weight=2\n", "is no weight"),
        ("10 20\n20 1.040\n", "line 2: 1.040 may have a decimal mark or a thousands mark"),
        ("5,6\n5,1.23457E+11\n", "lost its last digits"),
        ("1，2\n2，3\n", "would be one vertex"),
        ('vertices,weight\n"1 2",2\n"2 3",1\n', "line 2: '1 2' would be one vertex"),
        ("source,target\n0,1,5\n1,2,7\n2,0,1\n", "line 1: each row has one field more"),
        ("0,1\n0,1.0\n2,\n", "column numbers"),
        ("DFw\nDUw\n", "pass --format graph6"),
        (":Fa@x^\n", "pass --format graph6"),
        ("u v w\n0 1 2\n", "line 1: the column w"),
        ("0 1 {}\n1 2 {'weig", "line 2: a field does not end at its closing quote or brace"),
        ('a,b\nb,"c\n', "line 2: a field does not end"),
        ("0,1\n1,2\n2 3\n", "line 3: '2 3' has another separator"),
        ("a b\nb c\nc,a\n", "line 3: 'c,a' has another separator"),
        ("0;999\n999;1.000\n", "line 2: 1.000 may have a decimal mark or a thousands mark"),
        ("id,node,node\n1,4,5\n2\n", "line 3: it has no vertices"),
        ("0,1\n1,NA\n", "line 2: 'NA' is no vertex"),
        ("0,1\n#REF!,2\n", "line 2: a cell holds the spreadsheet error #REF!"),
        ("0,1\n1,０\n", "line 2: '０' looks like '0'"),
        ("\u00e9 a\na e\u0301\n", "line 2: 'e\u0301' looks like"),
        ("source,target\n", "no hyperedge"),
        ("a -> b\nb -> c\n", "line 1: '->' is no vertex"),
        ("0-1\n1-2\n", "line 1: '0-1' would be one vertex"),
        ("a->b\nb->c\n", "line 1: 'a->b' would be one vertex"),
        ("0: 1\n1: 2\n", "line 1: '0:' ends in a colon"),
        ("0 1\n1 2\n\x1a", "line 3: '\\x1a' holds a control character"),
        ('{"d":3,"edges":[[0,1]]}', "for JSON, pass --format json"),
        ("[0, 1]\n[1, 2]\n", "bracket"),
        ("(0, 1)\n(1, 2)\n", "bracket"),
        ("{0, 1}\n{1, 2}\n", "line 1: '{0, 1}'"),
        ("0 1\n".encode("utf-16"), "save it as UTF-8"),
        ("é a\n".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_faults_name_place_and_cause(refusal, text, message):
    assert message in refusal(text, "txt", 3)


@pytest.mark.parametrize("text", ["0 1 0.5\n1 2 1\n", "4 5 2.0\n5 6 1.0\n", "a b 2.0\nb c d 1.0\n"])
def test_weights_are_not_taken_for_vertices_where_d_has_room(refusal, text):
    assert "line 1: only last fields are decimals" in refusal(text, "txt", 5)


def test_decimals_that_are_vertices(read):
    assert read("0,1,2.0\n1,3,\n", "csv", 4).edges == ((0, 1, 2), (1, 3))
    assert read('0 1 "0.5"\n', "txt", 4).edges == (("0", "1", "0.5"),)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_what_networkx_writes(tmp_path, delimiter):
    graph, path = nx.petersen_graph(), tmp_path / "graph.edgelist"
    nx.write_edgelist(graph, path, delimiter=delimiter, data=False)
    assert load(path, 4, header=None if delimiter == " " else False) == System(4, graph)
    graph.add_edge(0, 1, weight=2, colour="dark, red")
    graph.add_edge(3, 3)
    nx.write_edgelist(graph, path, delimiter=delimiter)
    assert load(path, 4) == System(4, graph)
    nx.set_edge_attributes(graph, 3.0, "weight")
    graph.remove_edge(3, 3)
    nx.write_weighted_edgelist(graph, path, delimiter=delimiter)
    assert load(path, 4, format="weighted-edgelist") == System(4, graph)
    grid = nx.grid_2d_graph(2, 3)
    nx.write_edgelist(grid, path, delimiter=delimiter)
    assert weights_of(load(path, 3)) == weights_of(System(3, nx.relabel_nodes(grid, str)))


def test_networkx_reads_our_weights(tmp_path):
    system = System(3, [(0, 1), (1, 2)], weights=[1, 2], metadata={"name": "path"})
    save(system, tmp_path / "graph.txt")
    assert System(3, nx.read_edgelist(tmp_path / "graph.txt", nodetype=int)) == system


def test_what_numpy_and_pandas_write(tmp_path):
    pandas = pytest.importorskip("pandas")
    edges, path = [(5, 1), (1, 2), (2, 5)], tmp_path / "graph.csv"
    np.savetxt(path, edges)
    assert load(path, 3) == System(3, edges)
    pandas.DataFrame([*edges, (7, None)]).to_csv(path)
    assert load(path, 3) == System(3, [*edges, (7,)])
    graph = nx.Graph((*edge, {"weight": 2}) for edge in edges)
    for index in (True, False):
        nx.to_pandas_edgelist(graph).to_csv(path, index=index)
        assert weights_of(load(path, 3)) == weights_of(System(3, graph))


@pytest.mark.parametrize("first", ["0,1", "a,b"])
def test_a_hyperedge_that_equals_the_header_is_kept(read, first):
    rest = f"{first}\n{first[0]},2\n{first[2]},2\n"
    assert read(f"{first}\n{rest}", "csv", 3, header=True) == read(rest, "csv", 3, header=False)


def test_headers_in_other_places(read, refusal):
    path = System(4, [(5, 6), (6, 7)], weights=[2, 1])
    assert read("# by numpy\n# source,target,weight\n5,6,2\n6,7,1\n", "csv", 4) == path
    assert read('"from" "to" "weight"\n"1" 5 6 2\n"2" 6 7 1\n', "txt", 4) == path
    assert read(",a,b\n0,5,6\n1,6,7\n2,5,6\n", "csv", 4) == path
    assert "'length' is not known" in refusal("u,v,length\n5,6,2\n", "csv", 4, header=True)


@pytest.mark.parametrize("first", [0, 1])
def test_pandas_column_numbers_are_no_edge(tmp_path, first):
    pandas = pytest.importorskip("pandas")
    edges, path = np.array(nx.complete_graph(4).edges) + first, tmp_path / "graph.csv"
    pandas.DataFrame(edges).to_csv(path, index=False)
    with pytest.raises(InputError, match="column numbers"):
        load(path, 3)
    assert load(path, 3, header=True) == System(3, edges)
    save(literal := load(path, 3, header=False), path)
    assert load(path, 3) == literal


def test_what_networkx_writes_with_another_meaning(tmp_path):
    graph, path = nx.Graph([(0, 1, {"weight": 2}), (1, 2)]), tmp_path / "g.weighted.edgelist"
    nx.write_weighted_edgelist(graph, path)
    with pytest.raises(InputError, match="line 2: this may be an edge with no weight"):
        load(path, 3)
    path.write_text("# metadata: {}\n" + path.read_text())
    assert load(path, 3) == System(3, [(0, 1), (1,)], weights=2)
    save(system := System(3, [(0, 1), (1,)], weights=2), path)
    assert load(path, 3) == system == System(3, nx.read_weighted_edgelist(path, nodetype=int))
    nx.write_adjlist(graph, path := tmp_path / "g.txt")
    with pytest.raises(InputError, match="adjacency"):
        load(path, 4)


@pytest.mark.parametrize(
    "edges", [[("DFw",), ("DUw",)], [("a", "b", "1"), ("b", "c", "2")], [("a", "b"), ("sum", "a")]]
)
def test_labels_that_look_like_another_format_survive_saving(tmp_path, edges):
    save(System(4, edges), path := tmp_path / "list.txt")
    assert load(path, 4) == System(4, edges)


def test_rows_keep_inner_gaps_and_line_numbers():
    text = "\t1\t\t2\t\n" * 3000 + '\n"a""b"\t"#"\t# note'
    rows = list(split_rows(text))
    assert rows[:-1] == [(number, ["", "1", "", "2"]) for number in range(1, 3001)]
    assert rows[-1] == (3002, ['a"b', "#"])


@pytest.mark.parametrize("counts", ["4", "5", "4 5"])
def test_a_first_row_of_counts_is_not_taken_for_a_hyperedge(read, refusal, counts):
    text = f"{counts}\n0 1\n1 2\n2 3\n3 0\n0 2\n"
    assert "may count" in refusal(text, "txt", 3)
    assert read(text, "txt", 3, header=True).n_edges == 5
    assert read(text, "txt", 3, header=False).n_edges == 6


def test_a_hyperedge_that_looks_like_counts_survives_saving(tmp_path):
    system = System(3, [(3,), (0, 1), (1, 2), (0, 2)])
    save(system, path := tmp_path / "list.txt")
    assert load(path, 3) == system


def test_whole_blocks_are_split_as_single_lines_are(monkeypatch):
    rng = random.Random(0)
    fields = ["1", "22", "a", '"b"', '"c d"', "", " ", "a{}", "é", "#", "(1, 2)", ";"]
    texts = [
        "\n".join(separator.join(rng.choices(pool, k=3)) for _ in range(3))
        for separator in " ,;\t" * 60
        for pool in [fields[:2] + rng.sample(fields, 2)]
    ]
    quickly = [list(split_rows(text)) for text in texts]
    monkeypatch.setattr(splitting, "_tidy_at_once", lambda block, separator: None)
    assert quickly == [list(split_rows(text)) for text in texts]


def test_equal_fields_and_no_others_share_a_code():
    rng = random.Random(0)
    fields = ["".join(rng.choices("019-é", k=rng.randint(0, 5))) for _ in range(3000)]
    fields += ["9" * digits for digits in (18, 19, 20, 500)]
    parts = ["\0".join(part).encode() + b"\n" for part in (fields[:900], fields[900:])]
    codes, _, words = code_fields(parts)
    assert decoded(codes, words.decode().split("\n"), str) == fields
    assert len(set(codes.tolist())) == len(set(fields))


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("   source  target\n0  1  2\n1  2  3\n2  1  3\n", ((1, 2), (2, 3), (1, 3))),
        ("min max\nmax mode\nmean mode\n", (("min", "max"), ("max", "mode"), ("mean", "mode"))),
        ("1 2\n2 3\napex 3\n", (("1", "2"), ("2", "3"), ("apex", "3"))),
    ],
)
def test_row_numbers_and_words_are_told_from_vertices(read, text, edges):
    assert read(text, "txt", 4).edges == edges


@pytest.mark.parametrize("text", ['edge\n"[1, 2]"\n"[2, 3]"\n', "(1,2), (2,3), (1,3)\n"])
def test_hyperedges_in_brackets_are_not_taken_for_vertices(text, tmp_path):
    (path := tmp_path / "edges.csv").write_text(text)
    with pytest.raises(InputError, match=r"whole hyperedge|brackets"):
        load(path, 4)
