-- The sidebar's panel of language servers, and of the files in which they find fault.

local ui = vireo.ui

local MOST_FILES = 5
local TOKENS = { ready = "level.success", failed = "level.error" }

---@param file vireo.FileFaults
---@return vireo.Element
local function file_row(file)
  local counts = {}
  if file.errors > 0 then
    counts[#counts + 1] = { " E" .. file.errors, "level.error" }
  end
  if file.warnings > 0 then
    counts[#counts + 1] = { " W" .. file.warnings, "level.warning" }
  end
  return ui.row({ ui.text({ { file.path:match("[^/]*$") } }, { grow = true }), ui.text(counts) })
end

---@return vireo.Element?
local function render()
  local state = vireo.state.lsp()
  if #state.servers == 0 then
    return nil
  end
  local rows = { ui.text({ { "LSP", "ui.title" } }) }
  for _, server in ipairs(state.servers) do
    local is_ready = server.state == "ready"
    rows[#rows + 1] = ui.text({
      { is_ready and "● " or "○ ", TOKENS[server.state] or "ui.muted" },
      { server.name },
      { is_ready and "" or "  " .. server.state, "ui.muted" },
    })
  end
  for at = 1, math.min(#state.files, MOST_FILES) do
    rows[#rows + 1] = file_row(state.files[at])
  end
  if #state.files > MOST_FILES then
    rows[#rows + 1] = ui.text({ { ("… %d more"):format(#state.files - MOST_FILES), "ui.muted" } })
  end
  return ui.column(rows)
end

---@type vireo.Module
return {
  id = "vireo.lsp",
  tui = function(api)
    api.slots.register("sidebar_content", render, { order = 300 })
  end,
}
