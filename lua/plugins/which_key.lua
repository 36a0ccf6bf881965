-- The panel of the keys that can be typed next: in columns, down and then across, a page at a time.

local ui, width_of = vireo.ui, vireo.format.width

local WIDEST_COLUMN = 36
local GAP = 2

---@param entries vireo.NextKey[]
---@param field "key"|"meaning"
---@return integer
local function widest(entries, field)
  local most = 0
  for _, entry in ipairs(entries) do
    most = math.max(most, width_of(entry[field]))
  end
  return most
end

---@param entries vireo.NextKey[]
---@param width integer
---@return vireo.Element
local function column(entries, width)
  local indent, chunks = widest(entries, "key"), {}
  for at, entry in ipairs(entries) do
    local key = (at > 1 and "\n" or "") .. entry.key .. (" "):rep(indent - width_of(entry.key) + 1)
    chunks[#chunks + 1] = { key, "ui.key_hint" }
    chunks[#chunks + 1] = { entry.meaning, entry.group and "ui.accent" or nil }
  end
  return ui.text(chunks, { width = width })
end

---@param hints { key: string, meaning: string }[]
---@param last? string
---@return vireo.Text
local function hint_text(hints, last)
  local chunks = {}
  for _, hint in ipairs(hints) do
    chunks[#chunks + 1] = { (#chunks > 0 and "  " or "") .. hint.key, "ui.key_hint" }
    chunks[#chunks + 1] = " " .. hint.meaning
  end
  chunks[#chunks + 1] = last and { (#chunks > 0 and "  " or "") .. last, "ui.muted" }
  return chunks
end

---@param props vireo.WhichKeyProps
---@return vireo.Element?
local function render(props)
  local entries, room = props.entries, props.height - 1
  if #entries == 0 or room < 1 then
    return nil
  end
  local keys = widest(entries, "key")
  local wanted = math.min(keys + 1 + widest(entries, "meaning"), math.max(WIDEST_COLUMN, keys))
  local width = math.max(props.width - 2, 0) + GAP
  local count = math.max(math.floor(width / (wanted + GAP)), 1)
  local rows = math.min(math.ceil(#entries / count), room)
  local pages = math.ceil(#entries / (rows * count))
  local page = props.page % pages

  local columns = {}
  for first = page * rows * count + 1, math.min((page + 1) * rows * count, #entries), rows do
    local own = { unpack(entries, first, math.min(first + rows - 1, #entries)) }
    columns[#columns + 1] = column(own, math.max(math.floor(width / count) - GAP, 0))
  end
  local hints = props.hints
  hints[#hints + 1] = pages > 1 and props.more or nil
  return ui.column({
    ui.rule({
      title = { props.keys, { props.group and " " .. props.group or "", "ui.muted" } },
      hint = hint_text(hints, pages > 1 and (page + 1) .. "/" .. pages or nil),
    }),
    ui.row(
      { " ", ui.row(columns, { separator = (" "):rep(GAP), grow = true }) },
      { height = rows }
    ),
  })
end

---@type vireo.Module
return {
  id = "vireo.which_key",
  tui = function(api)
    api.slots.register("which_key", render)
  end,
}
