---@meta
-- What `vireo plugin test` adds, for lua-language-server. docs/packages.md is the guide.
--# selene: allow(unused_variable, unscoped_variables, incorrect_standard_library_use)

---@class vireo.TestReply
---@field text? string
---@field tool? string the name of a tool to call
---@field args? table
---@field error? string the provider refuses the request with this

---@class vireo.TestRequest
---@field system string
---@field tools string[]
---@field messages { role: "user"|"assistant"|"tool", text: string }[]

---Under `vireo plugin test`: scripts the model's next step that has no reply yet.
---@param reply string|vireo.TestReply
function vireo.test.reply(reply) end

---Under `vireo plugin test`: sends a prompt, and waits until its turn ends or needs the user.
---@param text string
function vireo.test.send(text) end

---Under `vireo plugin test`: what the model has been asked, oldest first.
---@return vireo.TestRequest[]
function vireo.test.requests() end

---Under `vireo plugin test`: waits until the text is on the screen, or fails and shows the screen.
---@param text string
---@param opts? { width?: integer, height?: integer, timeout?: integer } 120 by 40 and 10,000 ms unless given
function vireo.test.expect(text, opts) end

---Under `vireo plugin test`: fails unless two values are the same, all the way down.
---@param got any
---@param wanted any
function vireo.test.equal(got, wanted) end

---Under `vireo plugin test`: fails unless `action(...)` raises an error that contains `cause`.
---@param cause string
---@param action function
---@param ... any
function vireo.test.fails(cause, action, ...) end
