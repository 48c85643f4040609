-- Writes just enough of a workbook to read.
local function bytes(value, size)
  return size == 0 and ""
    or string.char(bit.band(value, 255)) .. bytes(bit.rshift(value, 8), size - 1)
end

local function crc32(text)
  local crc = -1
  for index = 1, #text do
    crc = bit.bxor(crc, text:byte(index))
    for _ = 1, 8 do
      crc = bit.bxor(bit.rshift(crc, 1), bit.band(0xedb88320, -bit.band(crc, 1)))
    end
  end
  return bit.bnot(crc)
end

local function zip(members)
  local body, directory, count = "", "", 0
  for name, text in pairs(members) do
    local sizes = bytes(crc32(text), 4) .. bytes(#text, 4):rep(2) .. bytes(#name, 4)
    local head = "\20" .. bytes(0, 9) .. sizes
    directory = directory .. "PK\1\2\20\0" .. head .. bytes(0, 10) .. bytes(#body, 4) .. name
    body, count = body .. "PK\3\4" .. head .. name .. text, count + 1
  end
  local tail = bytes(count, 2):rep(2) .. bytes(#directory, 4) .. bytes(#body, 4) .. "\0\0"
  return body .. directory .. "PK\5\6\0\0\0\0" .. tail
end

local function cell_xml(value, reference)
  if type(value) == "table" then return value[1]:format(reference) end
  if type(value) == "number" then return ('<c r="%s"><v>%.17g</v></c>'):format(reference, value) end
  return ('<c r="%s" t="inlineStr"><is><t>%s</t></is></c>'):format(reference, value)
end

local function sheet_xml(sheet)
  local xml = ""
  for line, row in ipairs(sheet) do
    xml = xml .. ('<row r="%d">'):format(line)
    for column, value in ipairs(row) do
      xml = xml .. (value and cell_xml(value, string.char(64 + column) .. line) or "")
    end
    xml = xml .. "</row>"
  end
  return ("<worksheet><sheetData>%s</sheetData>%s</worksheet>"):format(xml, sheet.after or "")
end

--- Each sheet is rows of numbers, text, false (absent) or `{ xml }`, with a `name`.
--- Style 1 is a date.
return function(sheets, strings)
  local members, listed, links = {}, "", ""
  for index, sheet in ipairs(sheets) do
    members[("xl/worksheets/s%d.xml"):format(index)] = sheet_xml(sheet)
    listed = listed .. ('<sheet name="%s" r:id="r%d"/>'):format(sheet.name or "Sheet1", index)
    links = links .. ('<Relationship Id="r%d" Target="worksheets/s%d.xml"/>'):format(index, index)
  end
  members["xl/workbook.xml"] = "<workbook>" .. listed .. "</workbook>"
  members["xl/_rels/workbook.xml.rels"] = "<Relationships>" .. links .. "</Relationships>"
  members["xl/styles.xml"] = '<s><cellXfs><xf numFmtId="0"/><xf numFmtId="16"/></cellXfs></s>'
  members["xl/sharedStrings.xml"] = strings
  return zip(members)
end
