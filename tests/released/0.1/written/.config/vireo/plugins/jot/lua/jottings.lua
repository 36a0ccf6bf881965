local M = {}

---@return string[]
function M.all()
  return vireo.kv.get("jot.all", {})
end

---@param text string
function M.add(text)
  local all = M.all()
  table.insert(all, text)
  vireo.kv.set("jot.all", all)
  vireo.event.emit("jot.added", { text = text })
end

return M
