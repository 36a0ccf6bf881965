-- The sidebar's panel of the files that the session has changed.

local ui, width_of = vireo.ui, vireo.format.width

local MOST = 12

---Drops folders from the start of a path until it fits.
---@param path string
---@param width integer
---@return string
local function shortened(path, width)
  local rest = path
  while width_of(rest) + (rest == path and 0 or 2) > width and rest:find("/", 1, true) do
    rest = rest:match("/(.*)")
  end
  return rest == path and path or "…/" .. rest
end

---@param props vireo.Props
---@return vireo.Element?
local function render(props)
  local files = vireo.state.diff() or {}
  if #files == 0 then
    return nil
  end
  local rows = { ui.text({ { "Files", "ui.title" } }) }
  for at = 1, math.min(#files, MOST) do
    local added, removed = " +" .. files[at].added, " -" .. files[at].removed
    rows[#rows + 1] = ui.row({
      ui.text(shortened(files[at].path, props.width - #added - #removed), { grow = true }),
      ui.text({ { added, "diff.added_sign" }, { removed, "diff.removed_sign" } }),
    })
  end
  if #files > MOST then
    rows[#rows + 1] = ui.text({ { ("and %d more"):format(#files - MOST), "ui.muted" } })
  end
  return ui.column(rows)
end

---@type vireo.Module
return {
  id = "vireo.files",
  tui = function(api)
    api.slots.register("sidebar_content", render, { order = 500 })
  end,
}
