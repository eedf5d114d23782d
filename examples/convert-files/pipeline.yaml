# A spreadsheet's export, with its title and semicolons, becomes typed JSON and one CSV file for each country.
name: convert-files
from: orders.csv
steps:
  - map: .total |= tonumber
to:
  - orders.json
  - {url: by-country/, path: '"\(.country).csv"'}
