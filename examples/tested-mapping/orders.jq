def cents: .items | map(.cents * .count) | add;

def summary:
  if .items == [] then error("order \(.id) has no items") else {id, cents: cents} end;
