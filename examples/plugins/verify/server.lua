-- Runs the check after each edit. The model hears of a failure in that edit's result.

local TIMEOUT = 50 * 1000
local TOLD_BYTES = 4000

---@type vireo.Module
return {
  server = function(api, options)
    api.hook.on("tool.after", function(call, result)
      if result.failed or (call.tool ~= "edit" and call.tool ~= "write") then
        return
      end
      local command = { "sh", "-c", "exec 2>&1; " .. options.command }
      local exit = api.system(command, { cwd = call.directory, timeout = TIMEOUT }):wait()
      api.event.send("checked", { session = call.session, passed = exit.code == 0 })
      if exit.code ~= 0 then
        local told = exit.stdout:sub(-TOLD_BYTES)
        result.output = ("%s\n`%s` now fails:\n%s"):format(result.output, options.command, told)
      end
    end)
  end,
}
