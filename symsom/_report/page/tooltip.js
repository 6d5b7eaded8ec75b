// One tooltip, for the pointer, a finger or the arrow keys.

function showTip(text, x, y) {
  const tip = Object.assign($("tooltip"), { hidden: false, textContent: text });
  const left = Math.max(4, Math.min(x + 12, document.documentElement.clientWidth - tip.offsetWidth - 4));
  tip.style.cssText = `left:${left}px;top:${y > tip.offsetHeight + 20 ? y - tip.offsetHeight - 12 : y + 20}px`;
}

function hideTip() {
  $("tooltip").hidden = true;
}

// Let the arrow keys step through the tips within an element.
function withTips(element, label) {
  const step = (by) => {
    const all = [...element.querySelectorAll("[data-tip]")];
    const at = all.findIndex((each) => each.classList.contains("current"));
    const next = all[Math.min(Math.max(at + by, 0), all.length - 1)];
    all[at]?.classList.remove("current");
    next?.classList.add("current");
    const box = next?.getBoundingClientRect();
    if (box) showTip(next.dataset.tip, box.left, box.top);
  };
  return fill(element, {
    tabindex: 0,
    role: "group",
    "aria-label": `${label}. The left and right arrow keys read its bars.`,
    onkeydown: (event) => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (by) event.preventDefault();
      if (by) step(by);
    },
    onblur: () => element.querySelector(".current")?.classList.remove("current"),
  }, []);
}

function followPointer(event) {
  const text = event.target.closest("#map") ? cellTip(cellAt(event)) : event.target.closest("[data-tip]")?.dataset.tip;
  if (text) showTip(text, event.clientX, event.clientY);
  else hideTip();
}

function setUpTooltip() {
  document.body.addEventListener("pointermove", followPointer);
  document.body.addEventListener("click", followPointer);
  document.addEventListener("scroll", hideTip, true);
  document.addEventListener("keydown", hideTip, true);
}
