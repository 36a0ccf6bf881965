-- The foot of the sidebar: the project's folder, and its git branch.

---@return vireo.Element
local function render()
  local directory, branch = vireo.state.paths().directory, vireo.state.branch()
  local name = directory:match("[^/]+$") or directory
  return vireo.ui.text({ { name, "ui.muted" }, branch and { "  " .. branch, "ui.accent" } or false })
end

---@type vireo.Module
return {
  id = "vireo.footer",
  tui = function(api)
    api.slots.register("sidebar_footer", render)
  end,
}
