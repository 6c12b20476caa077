# Builtins of jq that models often use and jaq's core libraries lack.
def IN(values): . as $value | any(values; . == $value);
def IN(source; values): any(source | IN(values); .);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);
# As in jq, null joins as empty text. The inner name keeps hold of jaq's definition, which prints "null".
def _join($separator): join($separator);
def join($separator): map(if . == null then "" end) | _join($separator);
def row(text; $separator):
  def cell:
    if isstring then text
    elif isarray or isobject then error("a row holds only strings, numbers, booleans and nulls")
    else . end;
  map(cell) | join($separator);
def @csv: row("\"" + (split("\"") | join("\"\"")) + "\""; ",");
def @tsv: row(reduce (["\\", "\\\\"], ["\t", "\\t"], ["\n", "\\n"], ["\r", "\\r"]) as [$from, $to] (.; split($from) | join($to)); "\t");
