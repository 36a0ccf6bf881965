-- Shows the last verdict of the session on screen in the status line.

---@type vireo.Module
return {
  tui = function(api)
    local verdicts = {}
    api.event.receive("checked", function(check)
      verdicts[check.session] = check.passed and { "✓ check ", "level.success" }
        or { "✗ check ", "level.error" }
    end)
    api.slots.register("statusline", function(props)
      local verdict = verdicts[props.session_id]
      return verdict and api.ui.text({ verdict })
    end)
  end,
}
