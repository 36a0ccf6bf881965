local M = setmetatable({}, { __index = vireo.test })

---Runs `body` with the `api` of a plugin that has just started, in an empty prompt.
function M.case(name, body)
  assert(vireo.plugins.reload("probe"))
  vireo.test.reset()
  local ok, problem = xpcall(body, debug.traceback, vireo.g.api)
  if not ok then
    error(("%s: %s\n%s"):format(name, problem, M.text()), 0)
  end
end

function M.text(width, height)
  return table.concat(vireo.test.screen(width or 120, height or 40), "\n")
end

function M.shows(text, width, height)
  if not M.text(width, height):find(text, 1, true) then
    error(("%q is not on the screen"):format(text), 2)
  end
end

function M.hides(text, width, height)
  if M.text(width, height):find(text, 1, true) then
    error(("%q is on the screen"):format(text), 2)
  end
end

function M.always(content)
  return function()
    return content
  end
end

---Waits until what `read` gives is `wanted`.
function M.becomes(read, wanted)
  vireo.wait(10000, function()
    return vireo.inspect(read()) == vireo.inspect(wanted)
  end)
  vireo.test.equal(read(), wanted)
end

return M
