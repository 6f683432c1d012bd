"""What the gallery shows: a title, a program, and a sentence for each file that it writes."""

SECTIONS = [
    (
        "For a paper",
        """
        from tutor.draw import export
        from tutor.explain import record

        trace = record("x*w + x**2", x=2.5, w=-3)
        export(trace, "graph.svg", legend=True)
        export(trace, "step.pdf", step=3, theme="print", shapes=False)
        export(trace, "step.tex", step=3)
        export(trace, "symbols.png", values=False, gradients=False, shapes=False, dpi=110)
        """,
        {
            "graph.svg": "The whole graph, with a legend.",
            "step.pdf": "One step with its chain rule, in greyscale.",
            "step.tex": "The same step as TikZ.",
            "symbols.png": "The structure alone.",
        },
    ),
    (
        "For a talk",
        """
        from tutor.draw import export
        from tutor.explain import record

        trace = record("(w*x - y)**2", w=0.5, x=4, y=3)
        export(trace, "slides.pptx", step="all")
        export(trace, "pages.pdf", step=range(6), theme="dark")
        export(trace, "animation.gif", dpi=96)
        """,
        {
            "slides.pptx": "Two of the slides.",
            "pages.pdf": "Two of the pages, in the dark theme.",
            "animation.gif": "The forward pass, and then the backward pass.",
        },
    ),
    (
        "For a web page",
        """
        from tutor.draw import export
        from tutor.explain import record

        trace = record("sum(tanh(W @ x))", W=[[0.5, -1], [0.25, 2]], x=[1, 0.5])
        export(trace, "stepper.html", step=3)
        export(trace, "matrices.mmd", digits=2)
        export(trace, "nodes.dot", view="pytorch", direction="TB", caption="What PyTorch keeps")
        """,
        {
            "stepper.html": "The stepper, with no kernel.",
            "matrices.mmd": "Matrices, to two digits.",
            "nodes.dot": "The grad_fn nodes, running downwards, with a caption.",
        },
    ),
    (
        "From torchviz",
        """
        import tutor as torch
        from tutor.draw import export, make_dot

        model = torch.nn.Linear(3, 1)
        loss = model(torch.ones(4, 3)).tanh().mean()
        dot = make_dot(loss, params=dict(model.named_parameters()), show_saved=True)
        export(dot, "make_dot.svg")
        """,
        {"make_dot.svg": "The nodes, the parameters and the saved tensors."},
    ),
    (
        "A network on single numbers",
        """
        import tutor as torch
        from tutor.draw import export
        from tutor.explain import recording


        def neuron(inputs, weights, bias):
            return torch.tanh(sum((w * x for w, x in zip(weights, inputs)), bias))


        def parameter():
            return torch.randn((), requires_grad=True)


        torch.manual_seed(0)
        with recording() as trace:
            x = [torch.tensor(0.5), torch.tensor(-1.0)]
            hidden = [neuron(x, [parameter(), parameter()], parameter()) for _ in range(3)]
            y = neuron(hidden, [parameter() for _ in hidden], parameter())
            loss = (y - 1) ** 2
            loss.backward()
        export(trace, "network.svg", digits=3)
        """,
        {"network.svg": "A 2-3-1 network, folded by function call."},
    ),
    (
        "A loop",
        """
        from tutor.draw import export
        from tutor.explain import record


        def logistic_map(x, r):
            for _ in range(50):
                x = r * x * (1 - x)
            return x


        export(record(logistic_map, 0.2, 3.2), "loop.html", step=70)
        """,
        {"loop.html": "Fifty rounds, during the backward pass."},
    ),
    (
        "A transformer layer in PyTorch",
        """
        import torch

        from tutor.draw import export
        from tutor.explain import recording

        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(64, 4, 256, batch_first=True)
        tokens, target = torch.randn(2, 10, 64), torch.randn(2, 10, 64)
        with recording() as trace:
            loss = torch.nn.functional.mse_loss(layer(tokens), target)
            loss.backward()
        export(trace, "layer.html", step=12)
        export(trace, "layer.svg", direction="TB", values=False, gradients=False)
        """,
        {
            "layer.html": "Folded by module.",
            "layer.svg": "The same layer as a figure, with shapes only.",
        },
    ),
]
