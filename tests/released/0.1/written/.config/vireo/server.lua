vireo.hook.on("prompt", function(prompt)
  prompt:append({ role = "system", text = "From server.lua." })
end)
