# Steps 3 to 6 of docs/getting-started.md, for an agent that has a recorded refund of 40.
set -eux
printf 'takes: 1\npass_rate: 1\n' >>retake.yaml # the scripted model needs no sampling
sed -i /^setup:/d retake.yaml # the test has no registry to install the base's packages from
retake run --model recorded
git add -A
git commit -qm "Gate the agent"
git switch -qc half
echo "Refund half." >prompt.md
status=0
report=$(retake run --base main) || status=$?
echo "$report"
[[ $status == 1 && $report == *"amount: 20"* ]]
retake accept --all
retake run --base main --model recorded
