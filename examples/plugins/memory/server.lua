-- A tool with which the model keeps notes, and a prompt hook that shows them in later sessions.

return {
  ---@param api vireo.Api
  ---@param options { file: string }
  server = function(api, options)
    local function path(origin)
      return origin.directory .. "/" .. options.file
    end

    api.tool.register({
      name = "remember",
      description = "Keep a short fact about this project for later sessions.",
      parameters = {
        properties = { fact = { type = "string", minLength = 1, maxLength = 500 } },
        required = { "fact" },
      },
      run = function(args, ctx)
        local line = "- " .. args.fact:gsub("%s+", " ") .. "\n"
        local written, why = api.fs.write(path(ctx), line, { append = true })
        if not written then
          return nil, why
        end
        return { output = "Kept.", summary = args.fact }
      end,
    })

    -- Read once for each session: a system prompt that stays the same is cached by the provider.
    local notes = {}
    api.hook.on("prompt", function(prompt)
      notes[prompt.session] = notes[prompt.session] or api.fs.read(path(prompt)) or ""
      if notes[prompt.session]:find("%S") then
        prompt:append({
          role = "system",
          text = "Your notes from earlier sessions:\n" .. notes[prompt.session],
        })
      end
    end)
  end,
}
