-- The assertions of `vireo plugin test`, which the tests of the Lua API use too.

local M = {}

function M.equal(got, wanted)
  got, wanted = vireo.inspect(got), vireo.inspect(wanted)
  if got ~= wanted then
    error(("wanted %s, got %s"):format(wanted, got), 2)
  end
end

function M.fails(cause, action, ...)
  local ok, problem = pcall(action, ...)
  problem = not ok and tostring(problem)
  if not problem or not problem:find(cause, 1, true) then
    error(("wanted an error with %q, got %s"):format(cause, problem or "none"), 2)
  end
end

return M
