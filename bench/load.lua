-- For wrk. Arguments, for a POST: CONTENT_TYPE BODY_FILE [REPLY_FILE JOBS_PER_THREAD THREADS].
-- With a reply file, both files hold many jobs of one size. Each thread, which must have a single
-- connection, sends its own jobs in turn and compares every reply.
local threads = {}

local function slice(path, index, count)
  local file = assert(io.open(path, "rb"))
  local size = file:seek("end") / count
  file:seek("set", index * size)
  local bytes = file:read(size)
  file:close()
  return bytes
end

function setup(thread)
  thread:set("id", #threads)
  thread:set("wrong", 0)
  table.insert(threads, thread)
end

local function check_replies(body_file, reply_file, own_jobs, thread_count)
  local requests, replies = {}, {}
  for job = 0, own_jobs - 1 do
    local index, count = id * own_jobs + job, own_jobs * thread_count
    requests[job] = wrk.format(nil, nil, nil, slice(body_file, index, count))
    replies[job] = slice(reply_file, index, count)
  end
  local current = 0
  function request()
    return requests[current]
  end
  function response(_, _, body)
    wrong = wrong + (body == replies[current] and 0 or 1)
    current = (current + 1) % own_jobs
  end
end

function init(args)
  if not args[1] then
    return
  end
  wrk.method = "POST"
  wrk.headers["Content-Type"] = args[1]
  if args[3] then
    check_replies(args[2], args[3], tonumber(args[4]), tonumber(args[5]))
  else
    wrk.body = slice(args[2], 0, 1)
  end
end

function done(summary, latency)
  local failed = 0
  for _, count in pairs(summary.errors) do
    failed = failed + count
  end
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("wrong")
  end
  print(string.format('{"requests": %d, "seconds": %f, "p50_us": %d, "p99_us": %d, "failed": %d}',
    summary.requests, summary.duration / 1e6, latency:percentile(50), latency:percentile(99), failed))
end
