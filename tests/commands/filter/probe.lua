function transform(change)
  if change.op == "delete" then return nil end
  change.after.sawCard = change.after.cardNo ~= nil
  return change
end
