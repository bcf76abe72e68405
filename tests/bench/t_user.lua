-- Picks some columns, and stores them as JSON.
local json = require("json")
local ops = require("redisOps")

local row = ops.rawRow()
local key = "user:" .. row.ID
if ops.rawAction() == "delete" then
  ops.DEL(key)
else
  ops.SET(key, json.encode({
    id = row.ID,
    userName = row.USER_NAME,
    email = row.EMAIL,
    createTime = row.CREATE_TIME,
    source = "binlog",
  }))
end
