---@meta
-- What only the server VM has, for lua-language-server. docs/server-plugins.md is the guide.
--# selene: allow(unused_variable, unscoped_variables, incorrect_standard_library_use)

---The turn that something happens in.
---@class vireo.Origin
---@field session string
---@field parent? string the session whose subagent this is
---@field directory string where the session works
---@field agent string
---@field model string as `PROVIDER/MODEL`

---@class vireo.ToolContext: vireo.Origin
---@field progress fun(text: string) shows live output

---@class vireo.ToolSpec
---@field name string letters, digits, `_` and `-`
---@field description string what the model is told
---@field parameters? table a JSON schema for the arguments
---@field read_only? boolean it changes nothing, and so runs unasked
---@field file? string the parameter that holds the one file that it reads or changes
---@field run vireo.ToolFunction

---It gives nil and why to fail.
---@alias vireo.ToolFunction fun(args: table, ctx: vireo.ToolContext): string|{ output: string, summary?: string }|nil, string?

---@class vireo.ToolCall: vireo.Origin
---@field tool string
---@field args table

---@class vireo.ToolResult
---@field output string what the model reads
---@field summary string a few words for the user
---@field failed boolean

---@class vireo.PermissionRequest: vireo.ToolCall
---@field subject string the command, path or URL; for a plugin's tool, its arguments
---@field mode "read-only"|"ask"|"auto-edit"|"full-access"
---@field verdict "allow"|"ask" what the rules and the mode say

---@alias vireo.Ruling "allow"|"ask"|"deny"

---@class vireo.TurnStart: vireo.Origin
---@field turn integer
---@field text string what the user sent

---@class vireo.TurnEnd: vireo.Origin
---@field turn integer
---@field outcome "completed"|"interrupted"|"failed"
---@field error? string
---@field text string the last reply

---A string is the user's text. `"system"` is only for `append` and `prepend`.
---@alias vireo.PromptMessage string|{ role?: "user"|"assistant"|"system", text: string }

---One request to a model. Only its methods change it, and nothing that they add is stored.
---@class vireo.Prompt: vireo.Origin
---@field system string
---@field messages { id: integer, role: "user"|"assistant", text: string, tools: string[] }[]
---@field append fun(self: vireo.Prompt, message: vireo.PromptMessage)
---@field prepend fun(self: vireo.Prompt, message: vireo.PromptMessage)
---@field append_to fun(self: vireo.Prompt, role: "user"|"assistant", text: string) adds to the last message of that role
---@field insert_before fun(self: vireo.Prompt, id: integer, message: vireo.PromptMessage)
---@field insert_after fun(self: vireo.Prompt, id: integer, message: vireo.PromptMessage)

---@class vireo.HookOptions
---@field timeout? number milliseconds for each call; 60,000 unless given

vireo.hook = {}

---Adds a hook, after those of its name that there are.
---@param name "tool.before"|"tool.after"|"permission"|"turn.start"|"turn.end"|"prompt"
---@param handler function
---@param opts? vireo.HookOptions
---@return fun() unregister
---@overload fun(name: "tool.before", handler: (fun(call: vireo.ToolCall): false?, string?), opts?: vireo.HookOptions): fun()
---@overload fun(name: "tool.after", handler: fun(call: vireo.ToolCall, result: vireo.ToolResult), opts?: vireo.HookOptions): fun()
---@overload fun(name: "permission", handler: (fun(request: vireo.PermissionRequest): vireo.Ruling?, string?), opts?: vireo.HookOptions): fun()
---@overload fun(name: "turn.start", handler: fun(turn: vireo.TurnStart), opts?: vireo.HookOptions): fun()
---@overload fun(name: "turn.end", handler: fun(turn: vireo.TurnEnd), opts?: vireo.HookOptions): fun()
---@overload fun(name: "prompt", handler: fun(prompt: vireo.Prompt), opts?: vireo.HookOptions): fun()
function vireo.hook.on(name, handler, opts) end

vireo.tool = {}

---Offers the model a tool, from the next turn on. Of two with one name, the later wins.
---@param tool vireo.ToolSpec
---@return fun() unregister
function vireo.tool.register(tool) end
