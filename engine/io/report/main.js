// Puts the page together.

const plan = readPlan(byId("data").textContent), profile = profileOf(plan);
showHeadline(plan);
showCautions(plan, profile);

const listAlive = () => showAlive(plan, profile, map);
const map = new MemoryMap(plan, profile, listAlive);
addSearch(plan, map);

byId("lasting-choice").hidden = !plan.blocks.some(block => block.lasting);
byId("lasting").checked = plan.lowerBound === 0;
byId("lasting").onchange = listAlive;
byId("to-peak").onclick = () => map.setMoment(profile.peakTime);
listAlive();

if (plan.isGraph) {
  showSavings(plan.savings);
  showSegments(plan, map);
  showConcats(plan, map);
  showKernels(plan);
}
