"""Generates jq programs, and documents for them to run on.

Programs are typed, so that most give a result. A rule is a template in which `<type>` stands for an
expression of that type on the same input, `<type:input>` for one on another input, and `<type+var>` for
one that sees `$v`. The types are num, str, bool, arr (of numbers), obj (of numbers), doc, any, path, and
T for the one wanted.

The rules keep clear of the differences that docs/jq.md lists.
"""

import re

STRINGS = ["", "a", "ab", "b,a", " Ab c ", "é😀x", 'q"\\\n', "12", "a1b22", "<&'>"]
NUMBERS = [0, 1, 2, 3, -1, -2, 7, 10, 0.5, -1.5, 2.25]

# The language's own forms, which work for any type.
GRAMMAR = {
    "pipe": [
        "(<num> | <T:num>)",
        "(<str> | <T:str>)",
        "(<arr> | <T:arr>)",
        "(<obj> | <T:obj>)",
        "(<doc> | <T:doc>)",
    ],
    "comma": ["(<T>, <T>)", "(empty, <T>)"],
    "if": ["if <bool> then <T> else <T> end", "(<T> | if <bool:T> then <T:T> end)"],
    "elif": ["if <any> then <T> elif <bool> then <T> else <T> end"],
    "try": ["(try <T>)", "(try (<T>, error(<any>)) catch <T:any>)", "(try error(<T>) catch .)"],
    "optional": ["(<T>)?", "(<any> | .a?, .[0]?, .[1:]?, .[]?)"],
    "alternative": ["(<T> // <T>)", "((null, false, empty) // <T>)"],
    "variable": ["(<num> as $v | <T+var>)"],
    "array pattern": ["(<arr> as [$v, $w] | <T+var>)", "([<num>, [<T>]] as [$v, [$w]] | $w)"],
    "object pattern": [
        "(<obj> as {a: $v} | <T+var>)",
        '({v: <num>, w: [<T>]} as {$v, "w": [$x]} | $x)',
        '({v: [<T>]} as {$v: [$x], ("v", "u"): $y} | $x)',
    ],
    "pattern alternative": [
        "[(<arr>, <obj>, <num>) as [$v] ?// {a: $v} ?// $v | <T+var>][]",
        "[[<T>] as [$v] ?// $w | if $v then error($v) else [$v, $w] end][0][1][0]",
    ],
    "reduce": [
        "reduce <arr>[] as $v (last(<T>); <T:T+var>)",
        "reduce (<arr>, <arr>) as [$v] (last(<T>); <T:T+var>)",
    ],
    "foreach": ["foreach <arr>[] as $v (<T>; <T:T+var>)", "foreach <num> as $v (<num>; . + $v; <T:num+var>)"],
    "label": ["(label $out | <T>, break $out, <T>)", "(label $a | (label $b | <T>, break $a), <T>)"],
    "def": ["(def f: <T>; f)", "(def f: <any>; def f: <T>; def g: f; g)"],
    "def with a filter": ["(def f(g): g, g; f(<T>))", "(def f(g; h): def k(i): i; k(h); f(<any>; <T>))"],
    "def with a value": ["(def f($v): <T+var>; f(<num>))", "(def f($a; $b): $b, a; f(<T>; <T>))"],
    "recursion": ["(def f($n; g): if $n > 0 then f($n - 1; g) else g end; f(3; <T>))"],
    "index": ["[<T>][0]", "[<any>, <T>][-1]", '({a: <T>} | .["a"])', "[<T>, <T>].[0, 1]"],
    "field": ["{a: <T>}.a", '{"a b": {c: <T>}}."a b".c', '({a1: <T>} | ."a\\(1)")'],
    "iterate": ["[<T>, <T>][]", "{a: <T>, b: <T>}[]"],
    "comment": ["(<T> # nothing \\\n more\n)"],
    "generators": [
        "first(<T>)",
        "last(<T>)",
        "limit(<small>; <T>, <T>)",
        "skip(<small>; <T>, <T>)",
        "nth(1; <T>, <T>)",
        "(<T> | select(<bool:T>))",
        "limit(2; repeat(<T>, 1))",
        "(<T> | tojson | fromjson)",
        "fromstream(<T> | tostream)",
    ],
}

TYPED = {
    "num": {
        "arithmetic": [f"(<num> {sign} <num>)" for sign in "+-*/%"] + ["(<num> + <num> * <num> - <num>)"],
        "negation": ["(-(<num> + 0.125))", "(-1 - -2)"],
        "location": ["$__loc__.line"],
        "number builtins": [
            "(<any> | length)",
            "(<arr> | add)",
            "(<arr> | min, max)",
            "(<num> | floor, ceil, round, abs)",
            "(<num> | sqrt)",
            "pow(<small>; <small>)",
            "range(<small>)",
            "range(<small>; 5; 2)",
            "(<str> | utf8bytelength)",
            "(<num> | tostring | tonumber)",
            '(<str> | index(<str:str>), rindex("a"))',
            "(<small> | until(. > 9; . * 2 + 1))",
            "(<small> | while(. < 4; . + 1))",
            "(<arr> | min_by(<any:num>), max_by(<any:num>))",
            "<arr>[<num>]",
            "(<arr> | sort | bsearch(<num:arr>))",
            "(<small> * 86400 | todate | fromdate)",
            "add(<num>, <num>)",
        ],
    },
    "str": {
        "interpolation": ['"a\\(<any>)-\\(<str>)"'],
        "format": [
            '@json "<\\(<any>)>"',
            '@uri "?\\(<str>)"',
            "(<any> | @text, @html, @base64)",
            "([<str>, <num>, null] | @csv, @tsv, @sh)",
        ],
        "slice": ["<str>[<num>:<num>]", "<str>[:<num>]", "<str>[<num>:]"],
        "string operators": ["(<str> + <str>)", "(<str> * <small>)"],
        "string builtins": [
            "(<any> | type, tostring, tojson)",
            "(<str> | ascii_upcase, ascii_downcase)",
            "(<str> | trim, ltrim, rtrim)",
            "(<str> | ltrimstr(<str:str>), rtrimstr(<str:str>))",
            "([<str>, <any>] | join(<str:any>))",
            "(<str> | explode | implode)",
            "(<str> | @base64 | @base64d)",
            "(<str> | @uri | @urid)",
            "(<str> | split(<str:str>)[])",
            "(<obj> | keys[], keys_unsorted[])",
            '(<num> * 1000000 | strftime("%a %d %b %Y %H:%M:%S %j"))',
        ],
        "regexes": [
            "(<str> | sub(<regex>; <str:any>))",
            '(<str> | gsub(<regex>; "[\\(.x)]"))',
            "(<str> | splits(<regex>))",
            '(<str> | @uri | gsub("a*", "", "$"; "-"))',
            "(<str> | scan(<regex>) | tostring)",
            '(<str> | match(<regex>; "g", "i") | tojson)',
            "(<str> | capture(<regex>).x)",
        ],
    },
    "bool": {
        "comparison": [
            f"(<{of}> {sign} <{of}>)" for sign in ["==", "!=", "<", "<=", ">", ">="] for of in ["num", "any"]
        ],
        "logic": [
            "(<any> and <bool>)",
            "(<bool> or <any>)",
            "(<bool> or <bool> and <bool>)",
            "(<any> | not)",
        ],
        "predicates": [
            "(<obj> | has(<str:obj>))",
            "(<arr> | has(<num:arr>))",
            "(<str> | contains(<str:str>))",
            "(<doc> | contains({o: <obj:doc>}))",
            "(<arr> | inside(<arr:arr>))",
            "(<str> | startswith(<str:str>), endswith(<str:str>))",
            "(<str> | test(<regex>))",
            "(<arr> | any(<bool:num>), all(<bool:num>))",
            "isempty(<any>)",
            "(<num> | IN(<num:num>, 1))",
        ],
    },
    "arr": {
        "array": ["[<num>]", "[<num>, <num>, <num>]"],
        "array operators": ["(<arr> + <arr>)", "(<arr> - <arr>)", "<arr>[<num>:<num>]"],
        "array assignment": [
            "(<arr> | .[<small>] = <num:arr>)",
            "(<arr> | .[] |= <num:num>)",
            "(<arr> | .[<small>:<num:arr>] = <arr:arr>)",
        ],
        "array builtins": [
            "(<arr> | map(<num:num>))",
            "(<arr> | sort, unique, reverse)",
            "(<arr> | sort_by(<any:num>))",
            "(<arr> | unique_by(<any:num>))",
            "(<arr> | group_by(<any:num>)[])",
            "([<arr>, [<arr>]] | flatten)",
            "([<arr>, <arr>] | transpose[])",
            "(<arr> | indices(<num:arr>))",
            "(<arr> | del(.[<num:arr>], .[<small>:<small>]))",
            "first([<arr>, <arr>] | combinations)",
            "(<small> * 100000 | gmtime)",
        ],
    },
    "obj": {
        "object": [
            "{a: <num>, b: <num>}",
            "{(<str> + <dynamic>): <num>, a: <num>,}",
            '{"k\\(<num>)": <num> | . + 1, if: 1}',
        ],
        "object shorthand": ['(<obj> | {a, "b"})', "(<num> as $v | {$v})", "(<str> as $k | {$k: 1})"],
        "object operators": ["(<obj> + <obj>)", "(<obj> * <obj>)"],
        "object builtins": [
            "(<obj> | map_values(<num:num>))",
            "(<obj> | with_entries(.value |= <num:num>))",
            "(<obj> | to_entries | from_entries)",
            "(<obj> | del(.a, .c))",
            "(<obj> | .[<str:obj>] = <num:obj>)",
        ],
    },
    "doc": {
        **{
            f"assignment {sign}": [f"(<doc> | <path> {sign} <num:doc>)"]
            for sign in ["=", "+=", "-=", "*=", "/=", "%=", "//="]
        },
        "update": ["(<doc> | <path> |= <num:num>)", "(<doc> | <path> |= empty)"],
        "document builtins": [
            "(<doc> | del(<path>))",
            "(<doc> | delpaths([path(<path>)]))",
            "(<doc> | setpath(path(<path>); 5))",
            '(<doc> | walk(if type == "number" then <num:num> else . end))',
            "(<doc> * {o: <obj>})",
        ],
    },
    "any": {
        "descent": ["[<doc> | ..][<num>]", "[<arr> | recurse(.[1:]; length > 0)]"],
        "paths": [
            "(<doc> | path(<path>))",
            "(<doc> | pick(<path>))",
            "[<any> | paths]",
            "[<any> | tostream]",
            "([<any>, <any>, <any>] | sort)",
        ],
    },
}

RULES = {*GRAMMAR, *(name for rules in TYPED.values() for name in rules)}

LEAVES = {
    "num": [f"({number})" for number in NUMBERS],
    "str": ['""', '"a"', '"b"', '","', '"\\u00e9\\t"', '"ab ab"'],
    "bool": ["true", "false"],
    "arr": ["[]", "[1,2,3]", "[2,0.5,2]"],
    "obj": ["{}", "{a:1}", "{b:2,a:3}"],
    "doc": ["$doc"],
    "small": ["0", "1", "2", "3"],
    "dynamic": ["$doc.s"],
    "regex": ['"a"', '"(?<x>[a-z])(\\\\d)?"', '"\\\\s+"', '"^."', '"(?<x>b)|,"', '("a" + $doc.o.z)'],
    "path": [
        ".n",
        ".o.a",
        ".o.new",
        ".a[0]",
        ".a[-1]",
        ".a[4]",
        ".a[]",
        ".o[]",
        ".r[].x",
        ".r[1:][]?.x",
        ".o[.s]",
        ".a[1:][0]",
        ".z.y[1]",
        "(.n, .o.b)",
        ".a[0, 1]",
        "(.a[] | select(. > 1))",
        "(.. | numbers)",
        "(.z // .n)",
        "first(.a[])",
        "limit(2; .o[])",
        "(if .b then .n else .o.c end)",
        'getpath(["o", "a"])',
        "(.s.x?)",
        "(.n as $p | .o.a)",
        "(def p: .o; p.b)",
        "(try .s[0] catch empty)",
    ],
}
FIELDS = {
    "num": [".n", ".o.a", ".a[0]", ".r[0].x"],
    "str": [".s", ".t"],
    "bool": [".b"],
    "arr": [".a"],
    "obj": [".o"],
}
HOLE = re.compile(r"<(\w+)(?::(\w+))?(\+var)?>")


def document(random):
    def numbers(most):
        return random.choices(NUMBERS, k=random.randint(1, most))

    return {
        "n": random.choice(NUMBERS),
        "s": random.choice(STRINGS),
        "t": random.choice(STRINGS),
        "b": random.random() < 0.5,
        "z": None,
        "a": numbers(4),
        "o": dict(zip("acb", numbers(3), strict=False)),
        "r": [{"x": number} for number in numbers(3)],
    }


class Generator:
    """Its programs expect the document as their input and as `$doc`."""

    def __init__(self, random):
        self.random = random
        self.rules_used = set()

    def expression(self, wanted="any", given="doc", depth=3, has_variable=False):
        if wanted in TYPED and self.random.random() < (0.8 if wanted == "any" else 0.02):
            wanted = self.random.choice(list(TYPED))  # now and then the wrong type, to compare errors
        if depth == 0 or wanted not in TYPED or self.random.random() < 0.1:
            return self.leaf(wanted, given, has_variable)
        rules = GRAMMAR if self.random.random() < 0.45 else TYPED[wanted]
        name = self.random.choice(list(rules))
        self.rules_used.add(name)

        def fill(hole):
            kind, source = (wanted if part == "T" else part for part in (hole[1], hole[2] or given))
            return self.expression(kind, source, depth - 1, has_variable or bool(hole[3]))

        return HOLE.sub(fill, self.random.choice(rules[name]))

    def leaf(self, wanted, given, has_variable):
        if wanted == "any":
            return self.random.choice(["null", "(.)"])
        choices = [self.random.choice(LEAVES[wanted])]
        choices += [f"{'' if given == 'doc' else '$doc'}{field}" for field in FIELDS.get(wanted, [])[:3]]
        choices += ["(.)"] * 3 * (wanted == given) + ["$v"] * 3 * (wanted == "num" and has_variable)
        return self.random.choice(choices)
