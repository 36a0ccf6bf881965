---@meta
-- What the tui VM hears of, for lua-language-server.
--# selene: allow(unused_variable, unscoped_variables, incorrect_standard_library_use)

---@class vireo.PartId
---@field message integer its message's id, which is the `seq` of the event that began it
---@field index integer from 0, so the part is `state.parts(message)[index + 1]`

---@class vireo.Input
---@field parts vireo.Part[]
---@field settings { model: string, permission_mode: string, effort?: string, agent?: string }

---@class vireo.Outcome
---@field kind "completed"|"interrupted"|"abandoned"|"failed"
---@field error? string why it failed
---@field reason? string why it was abandoned

---@class vireo.StepResult
---@field finish "stop"|"tool_calls"|"length"|"refusal"|"aborted"
---@field usage { input: integer, output: integer, cache_read: integer, cache_write: integer } tokens
---@field cost? number US dollars

---@class vireo.CallResult
---@field output string what the model reads
---@field summary? string a few words for the user
---@field diff? { path: string, hunks: string, added: integer, removed: integer }

---Runs a handler, as a task, after each event of that name. [Storage](storage.md#changes) has
---the rarer ones.
---@param name string one of vireo's, or a dotted one that a plugin emits
---@param handler function
---@return fun() unsubscribe
---@overload fun(name: "mode", handler: fun(event: { old: string, new: string })): fun()
---@overload fun(name: "focus", handler: fun(event: { scope: string })): fun()
---@overload fun(name: "text", handler: fun(event: { scope: string })): fun()
---@overload fun(name: "yank", handler: fun(event: { register: string, type: string, text: string })): fun()
---@overload fun(name: "resize", handler: fun(event: { width: integer, height: integer })): fun()
---@overload fun(name: "theme", handler: fun(event: { name: string })): fun()
---@overload fun(name: "route", handler: fun(event: { name: string, params?: any })): fun()
---@overload fun(name: "turn_started", handler: fun(event: { session: string, seq: integer, input: vireo.Input })): fun()
---@overload fun(name: "turn_ended", handler: fun(event: { session: string, turn: integer, outcome: vireo.Outcome })): fun()
---@overload fun(name: "input_queued", handler: fun(event: { session: string, seq: integer, input: vireo.Input })): fun()
---@overload fun(name: "step_started", handler: fun(event: { session: string, seq: integer, turn: integer, model: string })): fun()
---@overload fun(name: "step_finished", handler: fun(event: { session: string, message: integer, result: vireo.StepResult })): fun()
---@overload fun(name: "part_opened", handler: fun(event: { session: string, id: vireo.PartId, part: vireo.Part })): fun()
---@overload fun(name: "delta", handler: fun(event: { session: string, id: vireo.PartId, text: string })): fun()
---@overload fun(name: "part_closed", handler: fun(event: { session: string, id: vireo.PartId, part: vireo.Part })): fun()
---@overload fun(name: "tool_started", handler: fun(event: { session: string, id: vireo.PartId, tool: string, args: table })): fun()
---@overload fun(name: "tool_finished", handler: fun(event: { session: string, id: vireo.PartId, tool: string, args: table, status: "completed"|"error", result: vireo.CallResult })): fun()
---@overload fun(name: "asked", handler: fun(event: { session: string, part: vireo.PartId, tool: string, subject: string, reason: string })): fun()
---@overload fun(name: "questioned", handler: fun(event: { session: string, part: vireo.PartId, text: string, choices: string[], multiple: boolean })): fun()
---@overload fun(name: "answered", handler: fun(event: { session: string, message: integer, index: integer })): fun()
---@overload fun(name: "status", handler: fun(event: { session: string, kind: "idle"|"working"|"waiting"|"compacting"|"limited"|"retrying" })): fun()
---@overload fun(name: "todos_set", handler: fun(event: { session: string, todos: { text: string, status: "pending"|"active"|"done" }[] })): fun()
---@overload fun(name: "files_changed", handler: fun(event: { session: string })): fun()
---@overload fun(name: "renamed", handler: fun(event: { session: string, title: string })): fun()
---@overload fun(name: "deleted", handler: fun(event: { session: string })): fun()
function vireo.event.on(name, handler) end

---Tells all who listen, as soon as the code in hand is done.
---@param name string dotted, such as `"acme.saved"`
---@param data? any what JSON can hold
function vireo.event.emit(name, data) end
