-- What only the server VM has: the methods of a prompt, and no way out of the process.

local bridge = ...

bridge.prompt = {}
for _, name in ipairs({ "append", "append_to", "insert_after", "insert_before", "prepend" }) do
  bridge.prompt[name] = bridge.bind("prompt." .. name)
end

rawset(os, "exit", function()
  error("os.exit would end every running turn, and is not available to server plugins", 2)
end)
