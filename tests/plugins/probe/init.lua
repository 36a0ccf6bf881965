-- Lends its `api` to the tests beside it, and starts with whatever they have left for it.

return {
  tui = function(api)
    vireo.g.api = api
    if vireo.g.start then
      vireo.g.start(api)
    end
  end,
}
