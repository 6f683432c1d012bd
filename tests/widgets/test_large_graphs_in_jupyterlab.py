from driving import assert_opens_readably, is_in_view
from playwright.sync_api import expect

PROGRAM = """from tutor.explain import record
from widgets import BackwardStepper, Compare, ForwardStepper, GraphView
def chain(h, w, odd=-1):
    for n in range(50):
        h = (h * w + (2 if n == odd else 1)).tanh()
    return h"""
WIDGETS = [
    "BackwardStepper(chain, 1.0, 0.9)",
    "GraphView(chain, 1.0, 0.9)",
    "ForwardStepper(chain, 1.0, 0.9)",
    "Compare(record(chain, 1.0, 0.9), record(chain, 1.0, 0.9, odd=30))",
]


def test_every_graph_widget_folds_and_typing_a_search_stays_in_its_field(run_cells):
    page, widgets = run_cells([PROGRAM, *WIDGETS], 4)
    stepper, graph, forward, compared = widgets.all()
    for widget in (stepper, graph, forward):
        assert_opens_readably(widget)

    cells = page.locator(".jp-Cell").count()
    stepper.get_by_role("searchbox").press_sequentially("add")  # JupyterLab's keys for cells
    page.keyboard.press("Shift+Enter")
    expect(stepper.locator(".at-count")).to_have_text("50 of 50")
    assert is_in_view(stepper.locator('[data-found="this"]'))
    expect(page.locator(".jp-Cell")).to_have_count(cells)

    graph.get_by_role("button", name="PyTorch's view").click()
    graph.locator(".at-group").first.press("Enter")
    expect(graph.locator(".at-frame-title")).to_be_focused()

    forward.get_by_role("button", name="Step inside").click()
    page.keyboard.press("ArrowRight")
    assert is_in_view(forward.locator('.at-op[data-state="forward"]'))

    expect(compared.locator('.at-op[data-finding="note"]')).to_have_count(2)
