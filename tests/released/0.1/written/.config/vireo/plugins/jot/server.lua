return {
  server = function(api)
    api.tool.register({
      name = "jot_add",
      description = "Jot something down for the user.",
      parameters = { type = "object", properties = { text = { type = "string" } } },
      run = function(args, ctx)
        ctx.progress("jotting")
        api.event.send("add", args)
        local echoed = api.system({ "echo", args.text }, { cwd = ctx.directory }):wait()
        return { output = "Jotted: " .. echoed.stdout, summary = "jotted" }
      end,
    })
    api.hook.on("tool.before", function(call)
      if call.tool == "jot_add" then
        call.args.text = call.args.text:lower()
      end
    end)
    api.hook.on("permission", function(request)
      return request.tool == "jot_add" and "allow" or nil
    end)
    api.hook.on("tool.after", function(_, result)
      result.output = result.output:gsub("hunter2", "[hidden]")
    end, { timeout = 30000 })
    api.hook.on("prompt", function(prompt)
      prompt:append({ role = "system", text = "Jot for the " .. prompt.agent .. " agent." })
    end)
    api.event.receive("quote", function(data)
      return "> " .. api.json.encode(data)
    end)
  end,
}
